#include <memory>

#include <fmt/format.h>

#include "app/example/example_command.hpp"
#include "base/limits.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"

namespace gputally {

void add_example(CLI::App& parent, Action& action) {
  CLI::App& app =
      *parent.add_subcommand("example", "Write the jobs and telemetry of a simulated cluster");
  const auto request = std::make_shared<ExampleRequest>();
  ExampleOptions& cluster = request->cluster;
  app.add_option("-o,--output,DIR", request->folder,
                 "Write jobs.txt and gputally.toml here, not the jobs to standard output")
      ->type_name("DIR");
  app.option_defaults()->always_capture_default();
  add_whole(app, "--jobs", cluster.jobs, "How many attempts", 1, limits::kJobs);
  add_whole(app, "--days", cluster.days, "Over how many days", 1, 3650);
  add_whole(app, "--seed", cluster.seed, "The same seed gives the same cluster", 0, kLargestSeed);
  app.add_flag_callback(
      "--no-steps", [&cluster] { cluster.steps = false; }, "Leave out the steps, as sacct -X does");
  app.add_flag_callback(
      "--healthy", [&cluster] { cluster.healthy = true; }, "Plant no faults and no waste");
  CLI::Option* telemetry = app.add_flag_callback(
      "--telemetry", [&cluster] { cluster.telemetry = true; },
      fmt::format("Also write samples/ and truth.json, by default for {} jobs in {} days",
                  kTelemetryExample.jobs, kTelemetryExample.days));
  app.add_option("--interval", cluster.interval_s, "The seconds between samples")
      ->transform(duration_between(1, 900))
      ->needs(telemetry)
      ->type_name("S");
  app.callback([request, &app, &cluster, &action] {
    if (cluster.telemetry && app.count("--jobs") == 0) cluster.jobs = kTelemetryExample.jobs;
    if (cluster.telemetry && app.count("--days") == 0) cluster.days = kTelemetryExample.days;
    action = [request] { run_example(*request); };
  });
}

}  // namespace gputally
