#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/manual/completions.hpp"

namespace gputally::manual {
namespace {

// {0} is the program, {1} the paths of its commands, and {2} their completions.
constexpr std::string_view kFishScript =
    R"fish(# Completes {0} in fish. `{0} completion fish` made this.

# Whether the line's command is this one.
function __{0}_is
    set -l command {0}
    for word in (commandline -opc)[2..-1]
        contains -- "$command $word" {1}
        or break
        set command "$command $word"
    end
    test "$command" = "$argv"
end

# Whether it is, and may still be given flags.
function __{0}_in
    not contains -- -- (commandline -opc)
    and __{0}_is $argv
end

# Whether the line holds these words and no more.
function __{0}_after
    set -l words (commandline -opc)
    set words[1] {0}
    test "$words" = "$argv"
end

function __{0}_job
    set -l words (commandline -opc)
    set -l dashes (contains -i -- -- $words)
    or return
    set -e words[1..$dashes]
    complete -C(string join ' ' -- (string escape -- $words) (commandline -ct))
end

function __{0}_list
    set -l head (commandline -ct | string replace -r -- '^--[^=]*=' '' | string match -r '.*,')
    printf '%s\n' "$head"$argv
end

complete -c {0} -f
{2})fish";

std::string fish_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) {
    if (c == '\\' || c == '\'') quoted += '\\';
    quoted += c == '\n' ? ' ' : c;
  }
  return quoted + "'";
}

std::string fish_offer(const Argument& argument, std::string_view program) {
  if (argument.takes == Takes::kFile) return " -F";
  if (argument.takes == Takes::kFolder) return " -f -a '(__fish_complete_directories)'";
  if (argument.takes != Takes::kChoice) return " -f";
  const std::string choices = fmt::to_string(fmt::join(argument.choices, " "));
  return " -f -a " +
         fish_quoted(argument.is_list ? fmt::format("(__{}_list {})", program, choices) : choices);
}

std::string fish_lines(const Command& command, std::string_view program) {
  std::string lines = "\n";
  const auto add = [&](std::string_view condition, std::string_view rest) {
    lines += fmt::format("complete -c {0} -n '__{0}_{1} {2}'{3}\n", program, condition,
                         command.path, rest);
  };
  for (const Subcommand& each : command.subcommands)
    add("after", fmt::format(" -a {} -d {}", each.name, fish_quoted(each.description)));
  for (const Argument& flag : command.flags) {
    std::string rest;
    for (const std::string& name : flag.names)
      rest += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    if (flag.takes != Takes::kNothing) rest += " -r" + fish_offer(flag, program);
    add("in", rest + " -d " + fish_quoted(flag.help));
  }
  if (command.wraps_job()) {
    add("in", " -F");
    add("is", fmt::format(" -a '(__{}_job)'", program));
  } else if (!command.operands.empty()) {
    add("is", fish_offer(command.operands.back(), program));
  }
  return lines;
}

}  // namespace

std::string fish_completion(const Outline& outline) {
  const std::string& program = outline.front().path;
  std::vector<std::string> paths;
  std::string lines;
  for (const Command& command : outline) {
    paths.push_back(fish_quoted(command.path));
    lines += fish_lines(command, program);
  }
  return fmt::format(kFishScript, program, fmt::join(paths, " \\\n            "), lines);
}

}  // namespace gputally::manual
