#include "formats/table/chunks.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "formats/table/quoted_lines.hpp"

namespace gputally {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr int kLinesToSearch = 64;

bool is_whole_row(std::string_view line, const TableShape& shape, std::vector<std::string>& cells) {
  const Dialect& dialect = shape.header.dialect;
  if (dialect.is_fixed_width()) return line.size() >= dialect.column_ends.back();
  return split_cells(line, dialect, cells) && cells.size() >= shape.width();
}

/// The start of the last whole row that follows another; 0 if none is near the end.
std::size_t last_safe_cut(std::string_view text, const TableShape& shape) {
  const std::size_t last_newline = text.rfind('\n');
  if (last_newline == kNowhere) return 0;
  std::vector<std::string> cells;
  bool is_next_whole = false;
  std::size_t end = last_newline;
  for (int searched = 0; searched < kLinesToSearch && end != kNowhere && end > 0; ++searched) {
    const std::size_t begin = text.rfind('\n', end - 1) + 1;
    const bool is_whole = is_whole_row(text.substr(begin, end - begin), shape, cells);
    if (is_whole && is_next_whole) return end + 1;
    is_next_whole = is_whole;
    end = begin - 1;
  }
  return 0;
}

/// Likewise, but never within a quoted cell, whose lines may look like rows, as a script's can.
/// Nothing if the quotes near the end do not pair up into whole rows.
std::optional<std::size_t> last_cut_outside_quotes(std::string_view text, const TableShape& shape) {
  const Dialect& dialect = shape.header.dialect;
  if (!dialect.has_quotes || dialect.is_fixed_width() || text.find('"') == kNowhere)
    return std::nullopt;
  std::optional<std::size_t> end = text.rfind('\n') + 1;
  if (has_odd_quotes(text.substr(0, *end))) end = line_that_opens_quote(text, *end);
  std::vector<std::string> cells;
  bool is_next_whole = false;
  for (int searched = 0; searched < kLinesToSearch && end; ++searched) {
    if (*end == 0) return 0;
    std::optional<std::size_t> begin = text.substr(0, *end - 1).rfind('\n') + 1;
    if (has_odd_quotes(text.substr(*begin, *end - *begin)))
      begin = line_that_opens_quote(text, *begin);
    if (!begin) break;
    const bool is_whole = is_whole_row(text.substr(*begin, *end - 1 - *begin), shape, cells);
    if (is_whole && is_next_whole) return end;
    is_next_whole = is_whole;
    end = begin;
  }
  return std::nullopt;
}

}  // namespace

bool read_table_chunk(Input& input, const TableShape& shape, std::size_t bytes, Chunk& chunk) {
  chunk.clear();
  while (true) {
    const std::size_t count = input.read(chunk.room(bytes));
    chunk.resize(chunk.text().size() + count);
    const std::string_view text = chunk.text();
    if (count < bytes) return !text.empty();

    const std::optional<std::size_t> outside = last_cut_outside_quotes(text, shape);
    std::size_t cut = outside ? *outside : last_safe_cut(text, shape);
    if (cut == 0 && text.size() >= limits::kLineBytes) {
      cut = text.rfind('\n') + 1;
      if (cut == 0) {
        throw InputError(
            fmt::format("a line is longer than {} MiB", limits::kLineBytes / limits::kMiB),
            "Check that this is a table with one row to a line.");
      }
    }
    if (cut > 0) {
      input.unread(text.substr(cut));
      chunk.resize(cut);
      return true;
    }
    bytes = text.size();
  }
}

bool preview_rows(Input& input, const TableShape& shape, std::size_t bytes,
                  const std::function<bool(const Row&)>& visit) {
  Chunk chunk;
  RowReader rows(shape);
  std::string_view rest = input.peek_lines(bytes);
  try {
    while (!rest.empty()) {
      // In pieces, so that a long preview needs no index of its whole length.
      const std::size_t end = std::min(rest.find('\n', Chunk::kUsualBytes), rest.size() - 1) + 1;
      chunk.clear();
      chunk.append(rest.substr(0, end));
      rest.remove_prefix(end);
      for (rows.start(chunk); rows.next();) {
        if (!rows.is_broken() && !visit(rows.row())) return true;
      }
    }
  } catch (const InputError&) {
    return false;  // Reading the rows in earnest meets the fault again, and knows its line.
  }
  return input.peek(bytes + 1).size() > bytes;
}

}  // namespace gputally
