#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/manual/completions.hpp"
#include "base/text.hpp"

namespace gputally::manual {
namespace {

// {0} is the program, and {1} the functions of its commands.
constexpr std::string_view kZshScript = R"zsh(#compdef {0}
# Completes {0} in zsh. `{0} completion zsh` made this.
{1}
# It may be loaded from $fpath, or sourced.
if [[ $funcstack[1] == _{0} ]]; then
  _{0} "$@"
else
  compdef _{0} {0}
fi
)zsh";

// {0} is the command's function, {1} the names of its subcommands and {2} their descriptions.
constexpr std::string_view kZshDescent =
    R"zsh(  if ((CURRENT > 2)) && [[ $words[2] == ({1}) ]]; then
    shift words
    ((CURRENT--))
    {0}_$words[1]
    return
  fi
  local -a subcommands=(
    {2}
  )
  ((CURRENT == 2)) && [[ $PREFIX != -* ]] && _describe -t commands command subcommands && ret=0
)zsh";

constexpr std::string_view kZshJob = R"zsh(  local dashes=$words[(i)--]
  if ((dashes < CURRENT)); then
    shift dashes words
    ((CURRENT -= dashes))
    _normal
    return
  fi
)zsh";

std::string zsh_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (contains("\\[]:", {&c, 1})) escaped += '\\';
    escaped += c == '\n' ? ' ' : c;
  }
  return escaped;
}

/// The `:message:action` of a specification for `_arguments`.
std::string zsh_value(const Argument& argument) {
  std::string action = " ";
  if (argument.takes == Takes::kFile) action = "_files";
  if (argument.takes == Takes::kFolder) action = "_files -/";
  if (argument.takes == Takes::kChoice) {
    const std::string choices = fmt::to_string(fmt::join(argument.choices, " "));
    action = argument.is_list ? "_sequence compadd - " + choices : "(" + choices + ")";
  }
  return fmt::format(":{}:{}", zsh_escaped(argument.placeholder), action);
}

std::string zsh_flag(const Argument& flag, const std::string& name) {
  std::vector<std::string> ruled_out = flag.repeats ? std::vector<std::string>{} : flag.names;
  for (const std::string& other : flag.excludes) {
    if (other.starts_with('-')) ruled_out.push_back(other);
  }
  std::string text = ruled_out.empty() ? "" : fmt::format("({})", fmt::join(ruled_out, " "));
  text += (flag.repeats ? "*" : "") + name;
  if (flag.takes != Takes::kNothing) text += name.starts_with("--") ? '=' : '+';
  if (!flag.help.empty()) text += "[" + zsh_escaped(flag.help) + "]";
  return flag.takes == Takes::kNothing ? text : text + zsh_value(flag);
}

std::string zsh_function(const Command& command) {
  const std::string function = "_" + command.joined_by('_');
  std::string body = "  local ret=1\n";
  std::vector<std::string> names;
  std::vector<std::string> described;
  for (const Subcommand& each : command.subcommands) {
    names.push_back(each.name);
    described.push_back(shell_quoted(each.name + ":" + each.description));
  }
  if (!names.empty())
    body +=
        fmt::format(kZshDescent, function, fmt::join(names, "|"), fmt::join(described, "\n    "));
  if (command.wraps_job()) body += kZshJob;

  // Without operands of its own, its first word that is no flag begins the job.
  const bool needs_no_dashes = command.wraps_job() && command.operands.empty();
  std::vector<std::string> lines{needs_no_dashes ? "_arguments -S -A '-*'" : "_arguments -S"};
  for (const Argument& flag : command.flags) {
    for (const std::string& name : flag.names) lines.push_back(shell_quoted(zsh_flag(flag, name)));
  }
  for (const Argument& operand : command.operands)
    lines.push_back(shell_quoted((operand.repeats ? "*" : "") + zsh_value(operand)));
  if (needs_no_dashes) lines.emplace_back("'*::command: _normal'");
  return fmt::format("\n{}() {{\n{}  {} && ret=0\n  return ret\n}}\n", function, body,
                     fmt::join(lines, " \\\n    "));
}

}  // namespace

std::string zsh_completion(const Outline& outline) {
  std::string functions;
  for (const Command& command : outline) functions += zsh_function(command);
  return fmt::format(kZshScript, outline.front().path, functions);
}

}  // namespace gputally::manual
