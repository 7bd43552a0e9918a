#include "app/manual/manual_commands.hpp"

#include <filesystem>
#include <map>
#include <string>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "app/manual/completions.hpp"
#include "app/manual/man_page.hpp"
#include "base/output_file.hpp"

namespace gputally::manual {
namespace {

void write_pages(const Outline& outline, int section, const std::string& folder) {
  using std::filesystem::perms;
  create_folder(folder);
  for (const Command& command : outline) {
    const std::string path = fmt::format("{}/{}.{}", folder, command.joined_by('-'), section);
    write_file(path, man_page(command, section));
    // Unlike a report, a page is for everyone.
    std::filesystem::permissions(path, perms::group_read | perms::others_read,
                                 std::filesystem::perm_options::add);
  }
}

void add_completion(CLI::App& program, std::function<void()>& action) {
  static const std::map<std::string, std::string (*)(const Outline&)> writers{
      {"bash", bash_completion},
      {"fish", fish_completion},
      {"list", public_list},
      {"zsh", zsh_completion}};
  CLI::App& app = *program.add_subcommand("completion", "Print the completions for a shell");
  const CLI::Option* shell =
      app.add_option("SHELL", "list gives every command, flag and choice, one a line")
          ->check(CLI::IsMember(writers).description(""))
          ->type_name("bash|zsh|fish|list")
          ->required();
  app.footer(fmt::format(
      "Add the line for your shell to ~/.bashrc, to ~/.zshrc after compinit, or to config.fish:\n"
      "  source <({0} completion bash)\n"
      "  source <({0} completion zsh)\n"
      "  {0} completion fish | source",
      program.get_name()));
  app.callback([&program, &action, shell] {
    action = [text = writers.at(shell->results().front())(outline_of(program))] {
      write_file("-", text);
    };
  });
}

void add_manual(CLI::App& program, int section, std::function<void()>& action) {
  CLI::App& app = *program.add_subcommand("manual", "Write a man page for each command");
  const CLI::Option* folder = app.add_option("DIR", "The folder for them, which is made if need be")
                                  ->type_name("")
                                  ->required();
  app.footer(fmt::format("For example:\n  {0} manual ~/.local/share/man/man{1} && man {0}",
                         program.get_name(), section));
  app.callback([&program, &action, section, folder] {
    action = [outline = outline_of(program), section, path = folder->results().front()] {
      write_pages(outline, section, path);
    };
  });
}

}  // namespace

void add_commands(CLI::App& program, int section, std::function<void()>& action) {
  add_completion(program, action);
  add_manual(program, section, action);
}

}  // namespace gputally::manual
