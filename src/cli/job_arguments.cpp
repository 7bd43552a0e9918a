#include <memory>

#include "app/job/job_command.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/report_flags.hpp"

namespace gputally {
namespace {

constexpr int kMostEarlierRuns = 1000;

/// Slurm's `123.0` and `123_4.batch` are steps of `123` and `123_4`.
std::string job_of_step(const std::string& id) {
  const std::size_t end = id.find_first_not_of("0123456789_+");
  return end > 0 && end < id.size() && id[end] == '.' ? id.substr(0, end) : id;
}

void add_job_source_flags(CLI::App& app, JobRequest& request) {
  app.option_defaults()->group("Where to look");
  app.add_option("--store", request.store, "A store that `gputally import` keeps")
      ->type_name("FILE");
  add_repeatable(app, "--recordings,--recording", "DIR",
                 "A folder of recordings, to find the job's in by name",
                 [&request](const Texts& folders) { request.recordings = folders; });
  app.add_flag_callback(
      "--sacct", [&request] { request.asks_sacct = true; }, "Ask sacct, even with --store");
  app.add_flag_callback(
         "--no-sacct", [&request] { request.asks_sacct = false; }, "Do not ask sacct")
      ->excludes("--sacct");
  app.add_option("-M,--cluster,--clusters", request.cluster, "The job's cluster")
      ->type_name("NAME");
  add_whole(app, "--earlier", request.earlier_runs,
            "How many earlier runs of the same name to look at; by default 20", 0,
            kMostEarlierRuns);
}

}  // namespace

void add_job_command(CLI::App& parent, Action& action) {
  CLI::App& app =
      *parent.add_subcommand("job", "What one job or array used, and what to ask for next time");
  const auto request = std::make_shared<JobRequest>();
  app.add_option("ID", request->id, "123, 123_4 or 123+1")->required()->type_name("");
  app.add_option("FILE", request->inputs.paths,
                 "An export in place of sacct, and telemetry: files, folders, or -")
      ->type_name("");
  add_output_flags(app, request->output);
  app.add_flag("--short", request->is_short, "A few lines, for a mail or a log")
      ->excludes("--json");
  add_price_flags(app, request->inputs.prices);
  add_job_source_flags(app, *request);
  add_reading_flags(app, request->inputs);
  app.footer("With only an id, it asks sacct, and whatever [sources] names in the settings.");
  app.callback([request, &action] {
    request->id = job_of_step(request->id);
    if (trim(request->id).empty())
      throw UsageError("the job's id is empty", "Give one, as in 123.");
    action = [request] { run_job_review(*request); };
  });
}

}  // namespace gputally
