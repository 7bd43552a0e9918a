#include "app/manual/outline.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <utility>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"

namespace gputally::manual {
namespace {

/// An operand is a file unless it is known not to be. A rate may be a file of rates.
bool names_a_file(const CLI::Option& option, std::string_view placeholder) {
  const auto is_it = [&](std::string_view word) { return equals_ignoring_case(word, placeholder); };
  return option.get_positional() ? std::ranges::none_of(std::array{"SQL", "ID", "JOB"}, is_it)
                                 : std::ranges::any_of(std::array{"FILE", "PATH", "RATE"}, is_it);
}

std::vector<std::string> main_names(const std::set<CLI::Option*>& options) {
  std::vector<std::string> names;
  names.reserve(options.size());
  for (const CLI::Option* option : options) names.push_back(option->get_name());
  std::ranges::sort(names);
  return names;
}

void describe_value(const CLI::Option& option, Argument& argument) {
  std::string type = option.get_type_name();
  // CLI11 words a check for membership as `TEXT:{a,b}`.
  if (const std::size_t at = type.find(":{"); at != std::string::npos && type.ends_with('}')) {
    const std::string members = type.substr(at + 2, type.size() - at - 3);
    type = fmt::to_string(fmt::join(split(members, ','), "|"));
  }
  if (contains(type, "|")) {
    for (const std::string_view choice : split(type, '|')) argument.choices.emplace_back(choice);
  }
  argument.is_list = option.get_delimiter() == ',';
  argument.placeholder = type.empty() ? option.get_name(true) : type;
  if (!argument.choices.empty()) {
    argument.takes = Takes::kChoice;
  } else if (argument.placeholder == "DIR") {
    argument.takes = Takes::kFolder;
  } else {
    argument.takes = names_a_file(option, argument.placeholder) ? Takes::kFile : Takes::kWord;
  }
  if (argument.is_list && argument.takes == Takes::kChoice) argument.placeholder += ",...";
}

Argument argument_of(const CLI::Option& option) {
  Argument argument{.repeats = option.get_items_expected_max() > 1,
                    .is_required = option.get_required(),
                    .help = option.get_description(),
                    .group = option.get_group(),
                    .needs = main_names(option.get_needs()),
                    .excludes = main_names(option.get_excludes())};
  for (const std::string& name : option.get_snames()) argument.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) argument.names.push_back("--" + name);
  if (option.get_items_expected_max() == 0) return argument;
  argument.default_value = option.get_default_str();
  describe_value(option, argument);
  return argument;
}

Command command_of(const CLI::App& app, std::string path) {
  Command command{.path = std::move(path),
                  .description = app.get_description(),
                  .usage = app.get_usage(),
                  .footer = app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    // That is how CLI11 hides one from `--help`.
    if (option->get_group().empty()) continue;
    Argument argument = argument_of(*option);
    if (option->nonpositional()) command.flags.push_back(argument);
    argument.names.clear();
    if (option->get_positional()) command.operands.push_back(argument);
  }
  return command;
}

}  // namespace

std::string Command::joined_by(char joint) const {
  std::string joined = path;
  std::ranges::replace(joined, ' ', joint);
  return joined;
}

Outline outline_of(const CLI::App& program) {
  std::vector<const CLI::App*> apps{&program};
  Outline outline{command_of(program, program.get_name())};
  for (std::size_t i = 0; i < apps.size(); ++i) {
    for (const CLI::App* child : apps[i]->get_subcommands({})) {
      if (child->get_group().empty()) continue;
      outline[i].subcommands.push_back(
          {.name = child->get_name(), .description = child->get_description()});
      outline.push_back(command_of(*child, outline[i].path + " " + child->get_name()));
      apps.push_back(child);
    }
  }
  return outline;
}

std::string public_list(const Outline& outline) {
  std::set<std::string> lines;
  const auto add = [&](const std::string& head, const Argument& argument) {
    for (const std::string& choice : argument.choices)
      lines.insert(fmt::format("{} {}", head, choice));
    if (argument.choices.empty())
      lines.insert(argument.takes == Takes::kNothing ? head : head + " VALUE");
  };
  for (const Command& command : outline) {
    lines.insert(command.path);
    for (const Argument& operand : command.operands) add(command.path, operand);
    for (const Argument& flag : command.flags) {
      for (const std::string& name : flag.names) add(command.path + " " + name, flag);
    }
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace gputally::manual
