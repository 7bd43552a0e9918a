#include <limits>
#include <memory>

#include "app/watch/watch_command.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/measuring_flags.hpp"
#include "formats/cells/duration.hpp"

namespace gputally {
namespace {

using Output = WatchRequest::Output;

/// No counter ticks much faster.
constexpr double kLeastIntervalS = 0.1;

void add_span(CLI::App& app, const std::string& name, const std::string& help, auto& span_s) {
  const auto take = [&span_s, name](const std::string& text) {
    const auto seconds = parse_duration(text, 1, DecimalMark::kPoint);
    if (!seconds || is_short_clock(text) || seconds.value < kLeastIntervalS)
      throw CLI::ValidationError(name, "give 0.1 seconds or more, as in 30, 15m or 01:30:00");
    span_s = seconds.value;
  };
  app.add_option_function<std::string>(name, take, help)->type_name("TIME");
}

void add_pace_flags(CLI::App& app, WatchRequest& request) {
  app.option_defaults()->group("Pace");
  add_span(app, "--interval", "The time between updates; by default 1 s", request.interval_s);
  app.add_option("--count", request.count, "End after so many updates")
      ->check(CLI::Range(std::int64_t{1}, std::numeric_limits<std::int64_t>::max()).description(""))
      ->type_name("N");
  add_span(app, "--duration", "End after this long: 30, 15m or 01:30:00", request.duration_s);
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
  app.add_option("--record", request.record_folder, "Append a recording that `report` reads")
      ->type_name("DIR");
  app.add_option("--listen", request.listen_address,
                 "Serve /metrics to Prometheus; without a host, on loopback")
      ->type_name("[HOST:]PORT");
  app.add_option("--push", request.push_url, "Send each update to a Pushgateway")->type_name("URL");
  add_repeatable(app, "--label", "NAME=VALUE", "Label every series, besides Slurm's job and user",
                 [&request](const Texts& labels) { request.labels = labels; });
}

void add_work_flags(CLI::App& app, WatchRequest& request) {
  app.option_defaults()->group("Energy per unit of work");
  auto* url = app.add_option("--units-url", request.work.url,
                             "Count the tokens of the vLLM, SGLang or TGI server here")
                  ->type_name("URL");
  app.add_option("--units-metric", request.work.metric,
                 "Another counter there, or some series: NAME{LABEL=\"VALUE\"}")
      ->needs(url)
      ->type_name("NAME");
  app.add_option("--unit-name", request.unit_name, "What it counts, such as image")
      ->needs(url)
      ->type_name("WORD");
  const auto take_idle = [&request](double watts) {
    const bool is_possible = watts >= 0 && watts <= 5000;
    if (!is_possible) throw CLI::ValidationError("--idle-power", "give a number from 0 to 5000");
    request.meter.idle_power_w = watts;
  };
  app.add_option_function<double>("--idle-power", take_idle,
                                  "What an idle GPU draws; by default the least that is seen")
      ->type_name("W");
}

void add_daemon_flag(CLI::App& app, WatchRequest& request) {
  auto* daemons = add_repeatable(
      app, "--daemon", "LIST", "Stream from these daemons instead: node1,node2:4938, or a socket",
      [&request](const Texts& addresses) { request.daemons = addresses; });
  daemons->delimiter(',')->group("Other nodes");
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
  add_work_flags(app, *request);
  add_daemon_flag(app, *request);
  app.callback([request, &action] { action = [request] { run_watch(*request); }; });
}

}  // namespace gputally
