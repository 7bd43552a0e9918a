#include <memory>

#include "app/profile/diff_command.hpp"
#include "cli/flags.hpp"
#include "cli/profile_commands.hpp"

namespace gputally {

void add_profile_diff(CLI::App& parent, Action& action) {
  CLI::App& app = *parent.add_subcommand("diff", "Say what changed between two profiles, and why");
  const auto request = std::make_shared<profile::DiffRequest>();
  app.add_option("BEFORE", request->before, "A capture, or a folder with one for each rank")
      ->type_name("")
      ->required();
  app.add_option("AFTER", request->after, "The same, after the change")->type_name("")->required();
  add_repeatable(app, "--fail-on", "NAME=LIMIT",
                 "Exit with status 3 if time or busy-time grew by more, such as time=5%",
                 [request](const Texts& values) {
                   for (const std::string& value : values) add_growth_limit(value, request->limits);
                 });
  add_diagnosis_flags(app, request->options);
  add_output_flags(app, request->output);
  app.callback([request, &action] { action = [request] { run_profile_diff(*request); }; });
}

}  // namespace gputally
