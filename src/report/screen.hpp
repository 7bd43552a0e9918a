#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "report/render.hpp"

/// Text laid out for a terminal. Widths are in columns, of which a wide character takes two.
namespace gputally {

/// Longer lines are hard to read.
inline constexpr int kMostProseColumns = 120;

/// The text without anything that a terminal would obey or that would reorder a line.
std::string printable(std::string_view text);

int display_width(std::string_view text);

/// Printable and at most `width` wide, ending in `…` if it was cut.
std::string fitted(std::string_view text, int width);

std::string padded_left(std::string_view text, int width);
std::string padded_right(std::string_view text, int width);

/// At least one line, broken at spaces. A single word that is too long is left whole.
std::vector<std::string> wrapped_lines(std::string_view text, int width);

enum class Style : std::uint8_t { kPlain, kBold, kFaint, kWarning, kCommand };

/// Collects lines. Whatever it is given goes through `printable`.
class Screen {
 public:
  explicit Screen(Terminal terminal);

  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] std::ptrdiff_t lines() const { return std::ranges::count(text_, '\n'); }

  /// Adds to the current line, however long that becomes.
  Screen& write(std::string_view text, Style style = Style::kPlain);
  void end_line();
  /// An empty line, unless this is the top.
  void gap();

  /// Adds to the current line and ends it, wrapping at spaces onto lines that start at `indent`.
  void wrap(std::string_view text, int indent = 0, Style style = Style::kPlain);
  /// A line to paste, which is never wrapped or cut. Nothing if it is empty.
  void command(std::string_view line, int indent);

  [[nodiscard]] std::string take() && { return std::move(text_); }

 private:
  int columns_;
  bool colour_;
  int column_ = 0;
  std::string text_;
};

}  // namespace gputally
