#include <map>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/manual/completions.hpp"
#include "base/text.hpp"

namespace gputally::manual {
namespace {

// {0} is the program, {1} the cases of its commands, and {2} those of their flags' values.
constexpr std::string_view kBashScript =
    R"bash(# Completes {0} in bash. `{0} completion bash` made this.

# An offer is word, file, folder, job, or one-of or list-of and then the choices.
_{0}_command() {{
  case $1 in
{1}    *) return 1 ;;
  esac
}}

_{0}_value() {{
  case $1 in
{2}    *) value= ;;
  esac
}}

_{0}_offer() {{
  local offer=$1 typed=$2 head=
  case $offer in
    file) compopt -o default ;;
    folder) compopt -o dirnames ;;
    job)
      compopt -o filenames
      mapfile -t COMPREPLY < <(compgen -c -- "$typed")
      ;;
    one-of* | list-of*)
      [[ $offer == list-of* && $typed == *,* ]] && head=${{typed%,*}},
      mapfile -t COMPREPLY < <(IFS=' ' compgen -P "$head" -W "${{offer#* }}" -- "${{typed#"$head"}}")
      ;;
  esac
}}

_{0}() {{
  local typed=$2 line=${{COMP_LINE:0:COMP_POINT}} word words=()
  # Bash also splits words at = and :.
  for word in "${{COMP_WORDS[@]:0:COMP_CWORD+1}}"; do
    if [[ ${{#words[@]}} -gt 0 && $line != [[:space:]]* ]]; then
      words[${{#words[@]}}-1]+=$word
    else
      words+=("$word")
    fi
    line=${{line#*"$word"}}
  done

  local command={0} commands flags operand has_job value= at=1 last=$((${{#words[@]}} - 1))
  _{0}_command "$command"
  while ((at < last)) && _{0}_command "$command ${{words[at]}}"; do
    command+=" ${{words[at++]}}"
  done
  for (( ; at < last; at++)); do
    commands=
    if [[ $value ]]; then
      value=
    elif [[ ${{words[at]}} == -- && $has_job && $((at + 1)) == "$last" ]]; then
      flags= operand=job
    elif [[ ${{words[at]}} == -- || ($operand == job && ${{words[at]}} != -*) ]]; then
      flags= operand=file
      break
    else
      _{0}_value "$command ${{words[at]}}"
    fi
  done

  COMPREPLY=()
  word=${{words[last]}}
  if [[ $value ]]; then
    _{0}_offer "$value" "$typed"
  elif [[ $flags && $word == --*=* ]]; then
    _{0}_value "$command ${{word%%=*}}"
    _{0}_offer "$value" "$typed"
  elif [[ $flags && ($word == -* || ! $commands$operand) ]]; then
    _{0}_offer "one-of $flags" "$typed"
  else
    _{0}_offer "one-of $commands" "$typed"
    if [[ ${{#COMPREPLY[@]}} == 0 ]]; then
      _{0}_offer "$operand" "$typed"
    elif [[ $operand == file ]]; then
      compopt -o filenames
      mapfile -t -O ${{#COMPREPLY[@]}} COMPREPLY < <(compgen -f -- "$typed")
    fi
  fi
}}

complete -F _{0} {0}
)bash";

std::string bash_offer(const Argument& argument) {
  if (argument.takes == Takes::kFile) return "file";
  if (argument.takes == Takes::kFolder) return "folder";
  if (argument.takes != Takes::kChoice) return "word";
  return fmt::format("{}-of {}", argument.is_list ? "list" : "one",
                     fmt::join(argument.choices, " "));
}

std::string bash_command_case(const Command& command) {
  std::vector<std::string_view> commands;
  commands.reserve(command.subcommands.size());
  for (const Subcommand& each : command.subcommands) commands.emplace_back(each.name);
  std::vector<std::string_view> flags;
  for (const Argument& flag : command.flags)
    flags.insert(flags.end(), flag.names.begin(), flag.names.end());
  std::string operand = command.wraps_job() ? "job" : "";
  if (!command.operands.empty()) operand = bash_offer(command.operands.back());
  return fmt::format(
      "    '{}')\n      commands='{}' operand={} has_job={}\n      flags='{}'\n      ;;\n",
      command.path, fmt::join(commands, " "), shell_quoted(operand),
      command.wraps_job() ? "yes" : "", fmt::join(flags, " "));
}

}  // namespace

std::string bash_completion(const Outline& outline) {
  std::string commands;
  std::map<std::string, std::vector<std::string>> flags_by_offer;
  for (const Command& command : outline) {
    commands += bash_command_case(command);
    for (const Argument& flag : command.flags) {
      if (flag.takes == Takes::kNothing) continue;
      for (const std::string& name : flag.names)
        flags_by_offer[bash_offer(flag)].push_back(fmt::format("'{} {}'", command.path, name));
    }
  }
  std::string values;
  for (const auto& [offer, flags] : flags_by_offer)
    values +=
        fmt::format("    {}) value={} ;;\n", fmt::join(flags, " | \\\n    "), shell_quoted(offer));
  return fmt::format(kBashScript, outline.front().path, commands, values);
}

}  // namespace gputally::manual
