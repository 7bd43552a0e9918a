#include "app/manual/help.hpp"

#include <algorithm>
#include <cstddef>
#include <string_view>

#include <CLI/CLI.hpp>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.hpp"

namespace gputally::manual {
namespace {

constexpr std::size_t kNarrowestBeside = 40;
constexpr std::size_t kIndentBelow = 8;
constexpr std::size_t kHangingIndent = 4;

void fit_columns(CLI::FormatterBase& formatter, std::size_t columns) {
  if (columns < formatter.get_column_width() + kNarrowestBeside) {
    formatter.column_width(kIndentBelow);
    formatter.long_option_alignment_ratio(0.25F);
  }
  formatter.right_column_width(
      std::min(formatter.get_right_column_width(), columns - formatter.get_column_width()));
  formatter.description_paragraph_width(
      std::min(formatter.get_description_paragraph_width(), columns));
}

/// How much goes on a line: up to a space, or else to the end of a choice, or else a whole word.
std::size_t fitting_length(std::string_view words, std::size_t room) {
  if (words.size() <= room) return words.size();
  if (const std::size_t space = words.rfind(' ', room); space != std::string_view::npos)
    return space;
  const std::size_t joint = words.substr(0, room).find_last_of("|,");
  return joint == std::string_view::npos ? std::min(words.find(' '), words.size()) : joint + 1;
}

/// Lines after the first are indented by `hang` more than it is.
std::string folded_line(std::string_view line, std::size_t columns, std::size_t hang) {
  if (line.size() <= columns) return std::string(line) + '\n';
  const std::size_t first_indent = line.find_first_not_of(' ');
  std::string text;
  std::size_t indent = first_indent;
  for (line = trim(line); !line.empty(); indent = first_indent + hang) {
    const std::size_t length = fitting_length(line, columns - std::min(indent, columns));
    text.append(indent, ' ').append(trim(line.substr(0, length))) += '\n';
    line = trim(line.substr(length));
  }
  return text;
}

/// As on a man page, a line that is indented, or follows a colon, is one to paste.
std::string fitted_footer(std::string_view footer, std::size_t columns) {
  std::string text;
  std::string prose;
  for (bool follows_colon = false; !footer.empty();) {
    const std::string_view line = take_until(footer, '\n');
    const bool is_example = follows_colon || line.starts_with(' ');
    if (!is_example) prose.append(line) += ' ';
    if (!prose.empty() && (is_example || footer.empty())) {
      text += folded_line(trim(prose), columns, 0);
      prose.clear();
    }
    if (is_example) text.append(line) += '\n';
    follows_colon = line.ends_with(':');
  }
  return text;
}

}  // namespace

std::string help_of(const CLI::App& program) {
  // Every command shares the program's formatter, whose own wrapping would break an example.
  CLI::FormatterBase& formatter = *program.get_formatter();
  formatter.enable_footer_formatting(false);
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col <= kIndentBelow)
    return program.help();
  const std::size_t columns = size.ws_col;
  fit_columns(formatter, columns);

  const CLI::App* command = &program;
  while (!command->get_subcommands().empty()) command = command->get_subcommands().back();
  const std::string footer = command->get_footer();
  const std::string help = program.help();

  // CLI11 wraps descriptions, but not the usage, a heading or a flag's own line.
  std::string text;
  std::string_view rest = help;
  if (!footer.empty()) rest = rest.substr(0, rest.rfind(footer));
  while (!rest.empty()) text += folded_line(take_until(rest, '\n'), columns, kHangingIndent);
  return text + fitted_footer(footer, std::min(columns, formatter.get_footer_paragraph_width()));
}

}  // namespace gputally::manual
