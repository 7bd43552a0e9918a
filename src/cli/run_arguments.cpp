#include <memory>

#include "app/run/run_command.hpp"
#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/job_line.hpp"
#include "cli/measuring_flags.hpp"

namespace gputally {
namespace {

void add_result_flags(CLI::App& app, RunRequest& request) {
  add_job_output_flags(app, request.output, request.summary_path, request.is_quiet);
  app.add_option("--record", request.record_folder,
                 "Append the readings here, for `job` and `report`")
      ->type_name("DIR");
}

void add_cost_flags(CLI::App& app, RunRequest& request) {
  app.option_defaults()->group("Cost");
  app.add_option("--price-per-kwh", request.price_source, "A number, a CSV file or openei:LABEL")
      ->type_name("RATE");
  app.add_option("--carbon", request.carbon_source,
                 "Grams for each kWh, a CSV file or electricity-maps:ZONE")
      ->type_name("RATE");
}

void add_work_flags(CLI::App& app, RunRequest& request) {
  app.option_defaults()->group("Energy for each unit of work");
  CLI::Option* count =
      add_number(app, "--units", request.units, "How much the whole job does", 0, 1e18)
          ->type_name("N");
  CLI::Option* file =
      app.add_option("--units-file", request.units_path, "Where the job writes its total so far")
          ->type_name("FILE")
          ->excludes(count);
  add_counter_flags(app, request.counter)->excludes(count, file);
  app.add_option("--unit-name", request.unit_name, "Such as token or image")->type_name("WORD");
}

}  // namespace

void add_run(CLI::App& parent, Action& action, std::span<const char* const>& line) {
  CLI::App& app = *parent.add_subcommand("run", "Run a command, and say what it used and cost");
  const auto request = std::make_shared<RunRequest>();
  add_result_flags(app, *request);
  add_cost_flags(app, *request);
  add_work_flags(app, *request);
  add_measuring_flags(app, request->measuring);
  app.usage("gputally run [OPTIONS] -- COMMAND...");
  app.footer(
      "The command's streams, signals and exit status are as without gputally.\n"
      "  gputally run -- python train.py\n"
      "  srun gputally run --summary job.json --record recordings -- python train.py");
  app.callback([request, &action] {
    if (request->command.empty())
      throw UsageError("there is no command to run",
                       "To try it: gputally run --simulate 2 -- sleep 5");
    action = [request] { run_and_measure(*request); };
  });

  JobLine job = take_job(app, line);
  request->flags = std::move(job.flags);
  request->command = std::move(job.command);
}

}  // namespace gputally
