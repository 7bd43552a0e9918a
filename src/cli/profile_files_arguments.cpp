#include <memory>

#include "app/profile/sharing_commands.hpp"
#include "cli/profile_commands.hpp"

namespace gputally {
namespace {

void add_profile_export(CLI::App& parent, Action& action) {
  CLI::App& app =
      *parent.add_subcommand("export", "Write any profiler's capture as a trace for Perfetto");
  const auto request = std::make_shared<profile::ExportRequest>();
  app.add_option("FILE", request->paths, "Captures or folders of them; - is standard input")
      ->type_name("")
      ->required();
  app.add_option("-o,--output", request->output_path,
                 "The trace: NAME.json, or NAME.json.gz to compress it")
      ->type_name("FILE")
      ->required();
  app.callback(
      [request, &action] { action = [request] { profile::run_profile_export(*request); }; });
}

void add_profile_scrub(CLI::App& parent, Action& action) {
  CLI::App& app =
      *parent.add_subcommand("scrub", "Copy a capture without environment, user, host and paths");
  const auto request = std::make_shared<profile::ScrubRequest>();
  app.add_option("FILE", request->path, "A capture; - is standard input")
      ->type_name("")
      ->required();
  app.add_option("COPY,-o,--output", request->copy_path,
                 "The copy, compressed if it ends in .gz or .zst")
      ->type_name("FILE")
      ->required();
  app.callback(
      [request, &action] { action = [request] { profile::run_profile_scrub(*request); }; });
}

}  // namespace

void add_profile_files(CLI::App& parent, Action& action) {
  add_profile_export(parent, action);
  add_profile_scrub(parent, action);
}

}  // namespace gputally
