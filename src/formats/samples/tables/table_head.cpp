#include "formats/samples/tables/table_head.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/limits.hpp"
#include "formats/cells/date_time.hpp"
#include "formats/samples/tables/measure.hpp"

namespace gputally {
namespace {

constexpr std::size_t kHeadLines = 40;
constexpr std::size_t kHeadBytes = std::size_t{32} << 10;
constexpr std::size_t kFirstRows = 400;
constexpr std::size_t kFirstRowsBytes = std::size_t{128} << 10;
constexpr std::ptrdiff_t kLeastLines = 6;
/// Fewer rows can agree by chance.
constexpr std::size_t kRowsToShowDecimals = 3;
constexpr std::size_t kRowsToShowDigits = 5;
constexpr std::size_t kRowsToShowLength = 20;

/// About `bytes` of whole lines, or more where lines are very long.
std::string_view peek_some_lines(Input& input, std::size_t bytes) {
  while (bytes < 2 * limits::kMiB && std::ranges::count(input.peek(bytes), '\n') < kLeastLines)
    bytes *= 2;
  return input.peek_lines(bytes);
}

std::size_t decimals_of(std::string_view cell) {
  const std::string_view number = NumberAndUnit(cell).number;
  const std::size_t mark = number.find_last_not_of("0123456789");
  const bool has_mark = mark != std::string_view::npos && contains(".,", number.substr(mark, 1));
  return has_mark ? number.size() - mark - 1 : 0;
}

}  // namespace

std::string_view first_lines_of(Input& input) {
  const std::string_view head = peek_some_lines(input, kHeadBytes);
  std::string_view rest = head;
  for (std::size_t line = 0; line < kHeadLines; ++line) take_until(rest, '\n');
  return head.substr(0, head.size() - rest.size());
}

bool is_date_line(std::string_view line) {
  line = trim(line);
  std::string_view fraction = line;
  const std::string_view seconds = take_until(fraction, '.');
  if (seconds.size() == 10 && parse_digits(seconds))
    return fraction.empty() || parse_digits(fraction);
  return contains(line, ":") &&
         parse_date_time(line, DateOrder::kUnknown).status != CellStatus::kBad;
}

TableShape shape_of_samples(Header header, KnowsColumn knows) {
  const std::size_t width = header.names.size();
  return {.header = std::move(header),
          .rules = std::vector<ColumnRule>(width),
          .knows = std::move(knows),
          .joins_split_rows = false};
}

FirstRows::FirstRows(Input& input, const TableShape& shape, std::size_t skipped_bytes) {
  const std::string_view text = peek_some_lines(input, skipped_bytes + kFirstRowsBytes);
  Chunk chunk;
  chunk.append(text.substr(std::min(skipped_bytes, text.size())));
  RowReader reader(shape);
  reader.start(chunk);
  try {
    for (std::int64_t last_line = 0; rows.size() < kFirstRows && reader.next();) {
      if (is_on_date_line(reader, shape)) {
        date_lines.emplace_back(trim(reader.text()));
        continue;
      }
      const bool follows_break =
          std::exchange(last_line, reader.line_number()) + 1 < reader.line_number();
      if (reader.is_broken()) continue;
      Entry& entry = rows.emplace_back(Entry{.follows_break = follows_break});
      for (std::size_t column = 0; column < shape.width(); ++column)
        entry.cells.emplace_back(reader.row()[column]);
      has_open_end = reader.text().end() == chunk.text().end();
    }
  } catch (const InputError&) {
    return;  // Reading the rows in earnest meets the fault again, and knows its line.
  }
}

std::vector<std::string_view> FirstRows::cells_of(std::size_t column) const {
  std::vector<std::string_view> cells;
  for (const Entry& row : rows) {
    if (!is_sentinel(row.cells[column])) cells.emplace_back(row.cells[column]);
  }
  return cells;
}

TornEnd::TornEnd(const FirstRows& first, std::size_t column, bool is_reading) {
  std::vector<std::string_view> cells = first.cells_of(column);
  if (first.has_open_end && !is_sentinel(first.rows.back().cells[column])) cells.pop_back();
  if (cells.empty()) return;
  may_be_empty_ = cells.size() + (first.has_open_end ? 1 : 0) < first.rows.size();

  if (!is_reading) {
    if (cells.size() >= kRowsToShowLength)
      least_bytes_ = std::ranges::min(cells, {}, &std::string_view::size).size();
    return;
  }
  const std::string_view unit = NumberAndUnit(cells.front()).unit;
  if (std::ranges::all_of(cells, [&](std::string_view cell) { return cell.ends_with(unit); }))
    unit_ = unit;
  if (unit_.empty() && cells.size() >= kRowsToShowDecimals)
    least_decimals_ = std::ranges::min(cells | std::views::transform(decimals_of));
  if (unit_.empty() && least_decimals_ == 0 && cells.size() >= kRowsToShowDigits)
    least_bytes_ = std::ranges::min(cells, {}, &std::string_view::size).size();
}

bool TornEnd::is_torn(std::string_view cell) const {
  if (cell.empty() ? may_be_empty_ : is_sentinel(cell)) return false;
  return !cell.ends_with(unit_) || decimals_of(cell) < least_decimals_ ||
         cell.size() < least_bytes_;
}

}  // namespace gputally
