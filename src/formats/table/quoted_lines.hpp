#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>

#include "base/limits.hpp"

/// Which line breaks lie within quoted cells, as the count of the quotes above them tells.
namespace gputally {

inline bool has_odd_quotes(std::string_view text) {
  const std::size_t first = text.find('"');
  return first != std::string_view::npos && std::ranges::count(text.substr(first), '"') % 2 == 1;
}

/// The start of the line that opened the quote which is open at `line`, the start of another.
/// Nothing if that is further up than a record can reach, so that the quote was a stray one.
inline std::optional<std::size_t> line_that_opens_quote(std::string_view text, std::size_t line) {
  for (std::size_t lines = 1; lines < limits::kLinesInRecord && line > 0; ++lines) {
    const std::size_t above = text.substr(0, line - 1).rfind('\n') + 1;
    if (has_odd_quotes(text.substr(above, line - above))) return above;
    line = above;
  }
  return std::nullopt;
}

/// For whole lines that begin with a record.
inline bool ends_in_quoted_cell(std::string_view text) {
  return has_odd_quotes(text) && line_that_opens_quote(text, text.size()).has_value();
}

}  // namespace gputally
