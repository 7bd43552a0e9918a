#include <memory>

#include "app/profile/report_command.hpp"
#include "cli/flags.hpp"
#include "cli/profile_commands.hpp"

namespace gputally {
namespace {

void add_profile_report(CLI::App& parent, Action& action) {
  CLI::App& app = *parent.add_subcommand("report", "Say why the job in a profile is slow");
  const auto request = std::make_shared<profile::ProfileRequest>();
  app.add_option("FILE", request->paths,
                 "Captures by Nsight Systems, PyTorch, nvprof, Nsight Compute or rocprof, or a "
                 "folder with one for each rank")
      ->type_name("")
      ->required();
  add_repeatable(app, "--recording,--recordings", "DIR",
                 "Give steps and ranges their energy, from `run --record` of the same job",
                 [request](const Texts& paths) { request->recordings = paths; });
  add_diagnosis_flags(app, request->options);
  add_output_flags(app, request->output);
  app.callback([request, &action] { action = [request] { run_profile_report(*request); }; });
}

}  // namespace

void add_diagnosis_flags(CLI::App& app, profile::DiagnosisOptions& options) {
  app.option_defaults()->group("Names, as shell patterns");
  app.add_option("--step", options.step, "The range that marks a step")->type_name("PATTERN");
  add_repeatable(app, "--loader", "PATTERN", "Another range that loads data",
                 [&options](const Texts& patterns) { options.loaders = patterns; });
  add_repeatable(app, "--collective", "PATTERN", "Another kernel that communicates",
                 [&options](const Texts& patterns) { options.collectives = patterns; });
}

void add_profile(CLI::App& parent, Action& action, std::span<const char* const>& line) {
  CLI::App& app = *parent.add_subcommand("profile", "Record a job, and say why it is slow");
  app.require_subcommand(1);
  add_profile_report(app, action);
  add_profile_diff(app, action);
  add_profile_record(app, action, line);
  add_profile_files(app, action);
}

}  // namespace gputally
