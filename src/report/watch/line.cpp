#include "report/watch/line.hpp"

#include <algorithm>
#include <utility>

namespace gputally::watch {

Line& Line::add(std::string text, Style style) {
  if (!spans.empty() && spans.back().style == style) {
    spans.back().text += text;
  } else {
    spans.push_back({.text = std::move(text), .style = style});
  }
  return *this;
}

Line& Line::add(const Line& other) {
  for (const Span& span : other.spans) add(span.text, span.style);
  return *this;
}

Line& Line::pad(int columns) { return add(std::string(std::max(columns, 0), ' ')); }

int Line::width() const {
  int columns = 0;
  for (const Span& span : spans) columns += display_width(span.text);
  return columns;
}

std::string Line::shown(Terminal terminal) const {
  Screen screen(terminal);
  int room = terminal.columns;
  for (const Span& span : spans) {
    if (room <= 0) break;
    screen.write(fitted(span.text, room), span.style);
    room -= display_width(span.text);
  }
  screen.end_line();
  std::string text = std::move(screen).take();
  text.pop_back();
  return text;
}

Lines wrapped(const Line& mark, std::string_view text, int columns, Style style) {
  const int room = std::min(columns, kMostProseColumns) - mark.width();
  Lines lines;
  for (std::string& words : wrapped_lines(text, room)) {
    Line line = lines.empty() ? mark : Line().pad(mark.width());
    lines.push_back(line.add(std::move(words), style));
  }
  return lines;
}

}  // namespace gputally::watch
