#include "app/manual/man_page.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "base/version.hpp"

namespace gputally::manual {
namespace {

/// Typeset as it is, so that a command can be copied from the page.
std::string roff(std::string_view text) {
  using Escape = std::pair<char, std::string_view>;
  constexpr auto kEscapes = std::to_array<Escape>({{'\\', "\\e"},
                                                   {'-', "\\-"},
                                                   {'\'', "\\(aq"},
                                                   {'"', "\\(dq"},
                                                   {'`', "\\(ga"},
                                                   {'^', "\\(ha"},
                                                   {'~', "\\(ti"},
                                                   {'\n', " "}});
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    const auto* escape = std::ranges::find(kEscapes, c, &Escape::first);
    escaped += escape == kEscapes.end() ? std::string_view(&c, 1) : escape->second;
  }
  return escaped;
}

std::string bold(std::string_view text) { return "\\fB" + roff(text) + "\\fR"; }

/// A long list of choices may break after any of them.
std::string italic_value(const Argument& argument) {
  return fmt::format("\\fI{}\\fR", fmt::join(split(roff(argument.placeholder), '|'), "|\\:"));
}

std::string roff_sentence(std::string_view text) {
  return text.empty() ? "" : roff(text) + (text.ends_with('.') ? "\n" : ".\n");
}

std::string synopsis_of(const Command& command) {
  std::vector<std::string> forms;
  for (std::string_view rest = command.usage; !rest.empty();) {
    const std::string_view line = take_until(rest, '\n');
    const std::size_t own = line.starts_with(command.path) ? command.path.size() : 0;
    forms.push_back(bold(line.substr(0, own)) + roff(line.substr(own)));
  }
  if (forms.empty() && (!command.operands.empty() || command.subcommands.empty())) {
    std::string& form = forms.emplace_back(bold(command.path) + " [OPTIONS]");
    for (const Argument& operand : command.operands) {
      const std::string value = italic_value(operand) + (operand.repeats ? "..." : "");
      form += operand.is_required ? " " + value : " [" + value + "]";
    }
  }
  if (!command.subcommands.empty()) forms.push_back(bold(command.path) + " \\fICOMMAND\\fR ...");
  return fmt::format("{}\n", fmt::join(forms, "\n.br\n"));
}

/// A line that is indented, or follows a colon, is one to paste.
std::string footer_paragraphs(std::string_view footer) {
  std::string text;
  bool was_example = false;
  for (bool follows_colon = false; !footer.empty();) {
    const std::string_view line = take_until(footer, '\n');
    const bool is_example = follows_colon || line.starts_with(' ');
    if (text.empty() || is_example != was_example) {
      text += was_example ? ".fi\n.RE\n.PP\n" : ".PP\n";
      if (is_example) text += ".RS 4\n.nf\n";
    }
    text += roff(trim(line)) + "\n";
    was_example = is_example;
    follows_colon = line.ends_with(':');
  }
  return was_example ? text + ".fi\n.RE\n" : text;
}

std::string entry_of(const Argument& argument) {
  std::vector<std::string> names;
  std::ranges::transform(argument.names, std::back_inserter(names), bold);
  std::string text = fmt::format(".TP\n{}", fmt::join(names, ", "));
  if (argument.takes != Takes::kNothing)
    text += (names.empty() ? "" : " ") + italic_value(argument);
  text += "\n" + roff_sentence(argument.help);
  if (!argument.default_value.empty())
    text += roff_sentence("By default " + argument.default_value);
  if (argument.is_required && !names.empty()) text += "Required.\n";
  if (argument.repeats && !names.empty()) text += "It may be given again.\n";
  if (!argument.needs.empty())
    text += roff_sentence(fmt::format("It needs {}", fmt::join(argument.needs, " and ")));
  if (!argument.excludes.empty())
    text += roff_sentence(fmt::format("Not with {}", fmt::join(argument.excludes, " or ")));
  return text;
}

std::string entries_by_group(const std::vector<Argument>& flags) {
  std::vector<std::string_view> groups;
  std::string text;
  for (const Argument& first : flags) {
    if (std::ranges::count(groups, first.group) > 0) continue;
    groups.emplace_back(first.group);
    if (first.group != "OPTIONS") text += ".SS " + roff(first.group) + "\n";
    for (const Argument& flag : flags) {
      if (flag.group == first.group) text += entry_of(flag);
    }
  }
  return text;
}

}  // namespace

std::string man_page(const Command& command, int section) {
  const std::string name = command.joined_by('-');
  std::string_view summary = command.description;
  if (summary.ends_with('.')) summary.remove_suffix(1);
  std::string page = fmt::format(
      ".TH {} {} \"\" \"gputally {}\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}"
      ".SH DESCRIPTION\n{}{}",
      roff(upper(name)), section, version(), roff(name), roff(summary), synopsis_of(command),
      roff_sentence(summary), footer_paragraphs(command.footer));

  if (!command.subcommands.empty()) page += ".SH COMMANDS\n";
  for (const Subcommand& each : command.subcommands) {
    page += fmt::format(".TP\n{}\n{}See {}({}).\n", bold(each.name),
                        roff_sentence(each.description), bold(name + "-" + each.name), section);
  }
  if (!command.operands.empty()) page += ".SH ARGUMENTS\n";
  for (const Argument& operand : command.operands) page += entry_of(operand);
  page += ".SH OPTIONS\n" + entries_by_group(command.flags);
  if (const std::size_t parent_size = command.path.rfind(' '); parent_size != std::string::npos)
    page += fmt::format(".SH SEE ALSO\n{}({})\n", bold(name.substr(0, parent_size)), section);
  return page;
}

}  // namespace gputally::manual
