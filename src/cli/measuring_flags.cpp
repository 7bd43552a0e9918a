#include "cli/measuring_flags.hpp"

#include <vector>

#include <fmt/format.h>

namespace gputally {
namespace {

/// `CLI::Range` lets NaN through.
CLI::Option* add_number(CLI::App& app, const std::string& name, const std::string& help,
                        double least, double most, auto& number) {
  const auto take = [&number, name, least, most](double value) {
    const bool is_possible = value >= least && value <= most;
    if (!is_possible)
      throw CLI::ValidationError(name, fmt::format("give a number from {} to {}", least, most));
    number = value;
  };
  return app.add_option_function<double>(name, take, help);
}

}  // namespace

void add_device_flags(CLI::App& app, DeviceSelection& devices) {
  app.option_defaults()->group("Measuring");
  app.add_option_function<std::vector<int>>(
         "--gpus", [&devices](const std::vector<int>& numbers) { devices.gpus = numbers; },
         "Only these GPUs, by the job's numbers: 0,1")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("LIST");
  app.add_flag("--all-gpus", devices.ignores_visibility,
               "The whole machine, whatever CUDA_VISIBLE_DEVICES says");
  app.add_flag("--gpm", devices.reads_gpm,
               "Read SM and tensor activity too, which can disturb a running DCGM");
  app.add_option("--simulate", devices.simulated_gpus, "Simulated GPUs in place of the real ones")
      ->check(CLI::Range(1, 64).description(""))
      ->type_name("N");
}

void add_measuring_flags(CLI::App& app, MeasuringRequest& request) {
  add_device_flags(app, request.meter.devices);
  add_number(app, "--interval", "The seconds between readings; by default 0.1", 0.001, 3600,
             request.meter.interval_s)
      ->type_name("S");
  add_number(app, "--idle-power", "What an idle GPU draws; by default the least that is seen", 0,
             5000, request.meter.idle_power_w)
      ->type_name("W");
  app.add_option("--settings", request.settings.file, "A gputally.toml to use in place of your own")
      ->type_name("FILE");
}

}  // namespace gputally
