#include <memory>

#include "app/watch/watch_command.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/measuring_flags.hpp"

namespace gputally {
namespace {

using Output = WatchRequest::Output;

/// No counter ticks much faster.
constexpr double kLeastIntervalS = 0.1;

void add_pace_flags(CLI::App& app, WatchRequest& request) {
  app.option_defaults()->group("Pace");
  add_duration(app, "--interval", request.interval_s, "The seconds between updates; by default 1",
               kLeastIntervalS);
  add_whole(app, "--count", request.count, "End after so many updates");
  add_duration(app, "--duration", request.duration_s, "End after this long: 30, 15m or 01:30:00",
               kLeastIntervalS);
}

void add_outlet_flags(CLI::App& app, WatchRequest& request) {
  app.option_defaults()->group("Output");
  const auto add_output = [&](const char* name, Output output, const char* help) {
    return app.add_flag_callback(name, [&request, output] { request.output = output; }, help);
  };
  auto* csv = add_output("--csv", Output::kCsv, "Print CSV, the default off a terminal");
  auto* json = add_output("--json", Output::kJson, "Print a line of JSON for each update");
  json->excludes(csv);
  add_output("-q,--quiet", Output::kNone, "Print only warnings and the total")->excludes(csv, json);
  app.add_option("--record", request.record_folder,
                 "Append the readings here, for `job` and `report`")
      ->type_name("DIR");
  app.add_option("--listen", request.listen_address,
                 "Serve /metrics to Prometheus; without a host, on loopback")
      ->type_name("[HOST:]PORT");
  app.add_option("--push", request.push_url, "Send each update to a Pushgateway")->type_name("URL");
  add_repeatable(app, "--label", "NAME=VALUE", "Label every series, besides Slurm's job and user",
                 [&request](const Texts& labels) { request.labels = labels; });
}

void add_unit_flags(CLI::App& app, WatchRequest& request) {
  app.option_defaults()->group("Energy for each unit of work");
  CLI::Option* url = add_counter_flags(app, request.work);
  app.add_option("--unit-name", request.unit_name, "What it counts, such as image")
      ->needs(url)
      ->type_name("WORD");
  add_idle_power_flag(app, request.meter);
}

void add_daemon_flag(CLI::App& app, WatchRequest& request) {
  CLI::Option* daemons =
      add_list(app, "--daemon", "ADDRESS",
               "Stream from these daemons instead: node1,node2:4938, or a socket", request.daemons);
  daemons->group("Other nodes");
  for (const char* local : {"--record", "--listen", "--push", "--all-gpus", "--gpm", "--simulate",
                            "--units-url", "--idle-power"})
    daemons->excludes(local);
}

}  // namespace

void add_watch(CLI::App& parent, Action& action) {
  const auto request = std::make_shared<WatchRequest>();
  CLI::App& app =
      *parent.add_subcommand("watch", "Show power and energy live, log them, or serve them");
  app.footer(
      "Examples:\n"
      "  gputally watch --simulate 4\n"
      "  gputally watch --duration 1h > power.csv\n"
      "  gputally watch --units-url localhost:8000\n"
      "  gputally watch --daemon node1,node2\n"
      "  gputally watch --quiet --listen 0.0.0.0:9410 --label team=vision");
  add_pace_flags(app, *request);
  add_outlet_flags(app, *request);
  add_device_flags(app, request->meter.devices);
  add_unit_flags(app, *request);
  add_daemon_flag(app, *request);
  app.callback([request, &action] { action = [request] { run_watch(*request); }; });
}

}  // namespace gputally
