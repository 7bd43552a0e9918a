#include "cli/arguments.hpp"

#include <algorithm>
#include <string>
#include <string_view>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "app/manual/help.hpp"
#include "app/manual/manual_commands.hpp"
#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/commands.hpp"

namespace gputally {
namespace {

/// As far as it was understood: `gputally tune power`.
std::string chosen_command(const CLI::App& app) {
  std::string words = app.get_name();
  for (auto chosen = app.get_subcommands(); !chosen.empty();
       chosen = chosen.front()->get_subcommands()) {
    words += " " + chosen.front()->get_name();
  }
  return words;
}

/// Elsewhere `--gpus` is a count, so people try it on the commands that take a list too.
std::string remedy_for_extras(const CLI::App& app) {
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
  const auto is_gpus = [](std::string_view word) { return take_until(word, '=') == "--gpus"; };
  if (command->get_option_no_throw("--devices") != nullptr &&
      std::ranges::any_of(command->remaining(), is_gpus))
    return "--devices chooses GPUs by their numbers, as in --devices 0,1.";
  return fmt::format("See `{} --help`.", chosen_command(app));
}

std::string command_names(const CLI::App& app) {
  std::string names;
  for (const CLI::App* command : app.get_subcommands({}))
    names += (names.empty() ? "" : ", ") + command->get_name();
  return names;
}

}  // namespace

std::function<void()> parse_arguments(int argc, const char* const* argv) {
  CLI::App app("Shows where GPU time and energy go.", "gputally");
  app.set_version_flag("--version", fmt::format("gputally {}", version()));
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  Action action;
  add_report(app, action);
  add_job_command(app, action);
  add_import(app, action);
  add_query(app, action);
  std::span line(argv, argc);
  add_run(app, action, line);
  add_watch(app, action);
  add_profile(app, action, line);
  add_predict(app, action);
  CLI::App& tune = *app.add_subcommand("tune", "Find settings that save energy");
  tune.require_subcommand(1);
  add_tune_power(tune, action, line);
  add_tune_batch(tune, action);
  add_tune_pipeline(tune, action);
  add_restore(app, action);
  add_serve(app, action);
  add_doctor(app, action);
  add_example(app, action);
  manual::add_commands(app, manual::kUserCommands, action);
  // Last, since a command inherits the footer that its parent has by then.
  app.footer(
      "The exit status is 0 when done, 1 after an error, 2 after a mistake on the command line,\n"
      "and 3 if a requested threshold failed. To try it:\n"
      "  gputally example | gputally report -");
  try {
    app.parse(static_cast<int>(line.size()), line.data());
  } catch (const CLI::CallForHelp&) {
    return [help = manual::help_of(app)] { write_file("-", help); };
  } catch (const CLI::CallForVersion& call) {
    return [line = fmt::format("{}\n", call.what())] { write_file("-", line); };
  } catch (const CLI::ExtrasError& error) {
    throw UsageError(error.what(), remedy_for_extras(app));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what(), fmt::format("See `{} --help`.", chosen_command(app)));
  }
  if (!action) {
    throw UsageError(fmt::format("name a command: {}", command_names(app)),
                     "To try it: gputally example | gputally report -");
  }
  return action;
}

}  // namespace gputally
