#include <memory>

#include "app/restore/restore_command.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"

namespace gputally {

void add_restore(CLI::App& parent, Action& action) {
  CLI::App& app = *parent.add_subcommand(
      "restore", "Set back the power limits and clocks that dead processes left changed");
  const auto request = std::make_shared<RestoreRequest>();

  const auto take_job = [request](const std::string& job_id) {
    if (!parse_digits(job_id)) throw CLI::ValidationError("--job", "give a plain job number");
    request->job_id = job_id;
  };
  app.add_option_function<std::string>(
         "--job", take_job, "Also undo all that this Slurm job changed, and tell the daemon")
      ->type_name("ID");
  add_json_flag(app, request->output.json);
  app.callback([request, &action] { action = [request] { run_restore(*request); }; });
}

}  // namespace gputally
