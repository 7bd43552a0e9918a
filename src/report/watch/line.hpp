#pragma once

#include <string>
#include <vector>

#include "report/screen.hpp"

namespace gputally::watch {

/// A line of the live view, which can be measured and cut before it is given colours.
struct Line {
  struct Span {
    std::string text;
    Style style = Style::kPlain;
  };

  Line() = default;
  explicit Line(std::string text, Style style = Style::kPlain) { add(std::move(text), style); }

  Line& add(std::string text, Style style = Style::kPlain);
  Line& add(const Line& other);
  Line& pad(int columns);
  [[nodiscard]] int width() const;
  /// Cut to the terminal's width, and without a line ending.
  [[nodiscard]] std::string shown(Terminal terminal) const;

  std::vector<Span> spans;
};

using Lines = std::vector<Line>;

/// `mark` and then `text`, which goes on under its own start.
Lines wrapped(const Line& mark, std::string_view text, int columns, Style style = Style::kPlain);

}  // namespace gputally::watch
