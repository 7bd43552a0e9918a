#include "report/screen.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <utf8proc.h>

#include "base/text.hpp"

namespace gputally {
namespace {

/// Enough for 40 columns with a margin taken off.
constexpr int kFewestColumns = 36;

struct Character {
  std::string_view bytes;
  /// Negative for a byte that is not UTF-8.
  utf8proc_int32_t code = -1;

  [[nodiscard]] int width() const { return utf8proc_charwidth(code); }
};

Character take_character(std::string_view& text) {
  Character character;
  const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       std::ssize(text), &character.code);
  character.bytes = text.substr(0, std::max<utf8proc_ssize_t>(length, 1));
  text.remove_prefix(character.bytes.size());
  return character;
}

bool is_control(utf8proc_int32_t code) {
  const bool is_layout_mark =
      (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < ' ' || (code >= 0x7f && code < 0xa0) || is_layout_mark;
}

/// Removes and returns as much of the start of `text` as fits.
std::string_view take_columns(std::string_view& text, int width) {
  const std::string_view whole = text;
  for (std::string_view rest = text; !rest.empty(); text = rest) {
    width -= take_character(rest).width();
    if (width < 0) break;
  }
  return whole.substr(0, whole.size() - text.size());
}

/// The same, but up to a space if there is one.
std::string_view take_words(std::string_view& text, int width) {
  std::string_view rest = text;
  std::string_view line = take_columns(rest, width);
  if (!rest.empty()) line = line.substr(0, text.rfind(' ', line.size()));
  text = trim(text.substr(line.size()));
  return line;
}

std::string spaces(int count) {
  std::string text(std::max(count, 0), ' ');
  return text;
}

std::string_view escape_code(Style style) {
  switch (style) {
    case Style::kBold:
      return "1";
    case Style::kFaint:
      return "2";
    case Style::kWarning:
      return "1;33";
    case Style::kCommand:
      return "36";
    default:
      return "0";
  }
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const Character character = take_character(text);
    if (character.code >= '\t' && character.code <= '\r') {
      result += ' ';
    } else {
      result += is_control(character.code) ? "\uFFFD" : character.bytes;
    }
  }
  return result;
}

int display_width(std::string_view text) {
  const std::string shown = printable(text);
  int width = 0;
  for (std::string_view rest = shown; !rest.empty();) width += take_character(rest).width();
  return width;
}

std::string fitted(std::string_view text, int width) {
  std::string shown = printable(text);
  if (display_width(shown) <= width) return shown;
  std::string_view rest = shown;
  return std::string(take_columns(rest, width - 1)) + "…";
}

std::string padded_left(std::string_view text, int width) {
  return spaces(width - display_width(text)).append(text);
}

std::string padded_right(std::string_view text, int width) {
  return std::string(text) + spaces(width - display_width(text));
}

std::vector<std::string> wrapped_lines(std::string_view text, int width) {
  std::vector<std::string> lines;
  for (const std::string_view word : split(text, ' ')) {
    if (lines.empty() || display_width(lines.back()) + 1 + display_width(word) > width) {
      lines.emplace_back(word);
    } else {
      lines.back().append(" ").append(word);
    }
  }
  return lines;
}

Screen::Screen(Terminal terminal)
    : columns_(std::clamp(terminal.columns, kFewestColumns, kMostProseColumns)),
      colour_(terminal.colour) {}

Screen& Screen::write(std::string_view text, Style style) {
  const std::string shown = printable(text);
  const bool is_styled = colour_ && style != Style::kPlain && !trim(shown).empty();
  text_ += is_styled ? fmt::format("\x1b[{}m{}\x1b[0m", escape_code(style), shown) : shown;
  column_ += display_width(shown);
  return *this;
}

void Screen::end_line() {
  while (text_.ends_with(' ')) text_.pop_back();
  text_ += '\n';
  column_ = 0;
}

void Screen::gap() {
  if (!text_.empty()) end_line();
}

void Screen::wrap(std::string_view text, int indent, Style style) {
  const std::string shown = printable(text);
  for (std::string_view rest = trim(shown); !rest.empty() || column_ > 0; end_line()) {
    write(spaces(indent - column_));
    write(take_words(rest, columns_ - column_), style);
  }
}

void Screen::command(std::string_view line, int indent) {
  if (!line.empty()) write(spaces(indent)).write(line, Style::kCommand).end_line();
}

}  // namespace gputally
