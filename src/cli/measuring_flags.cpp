#include "cli/measuring_flags.hpp"

#include <vector>

#include "cli/flags.hpp"

namespace gputally {

void add_device_flags(CLI::App& app, DeviceSelection& devices) {
  app.option_defaults()->group("Measuring");
  app.add_option_function<std::vector<int>>(
         "--devices", [&devices](const std::vector<int>& numbers) { devices.gpus = numbers; },
         "Only these GPUs, by the job's numbers: 0,1")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(whole_between(0, kBillion))
      ->type_name("ID,ID");
  app.add_flag("--all-gpus", devices.ignores_visibility,
               "The whole machine, whatever CUDA_VISIBLE_DEVICES says");
  app.add_flag("--gpm", devices.reads_gpm,
               "Read SM and tensor activity too, which can disturb a running DCGM");
  add_whole(app, "--simulate", devices.simulated_gpus, "Simulated GPUs in place of the real ones",
            1, 64);
}

void add_idle_power_flag(CLI::App& app, MeterOptions& meter) {
  add_number(app, "--idle-power", meter.idle_power_w,
             "What an idle GPU draws; by default the least that is seen", 0, 5000)
      ->type_name("W");
}

void add_measuring_flags(CLI::App& app, MeasuringRequest& request) {
  add_device_flags(app, request.meter.devices);
  add_duration(app, "--interval", request.meter.interval_s,
               "The seconds between readings; by default 0.1", 0.001, 3600);
  add_idle_power_flag(app, request.meter);
  add_settings_flag(app, request.settings.file);
}

CLI::Option* add_counter_flags(CLI::App& app, WorkCounterOptions& counter) {
  CLI::Option* url = app.add_option("--units-url", counter.url,
                                    "An inference server that counts work, such as localhost:8000")
                         ->type_name("URL");
  app.add_option("--units-metric", counter.metric,
                 "Its counter, or some series as NAME{LABEL=\"VALUE\"}; by default the tokens of "
                 "vLLM, SGLang or TGI")
      ->type_name("NAME")
      ->needs(url);
  return url;
}

}  // namespace gputally
