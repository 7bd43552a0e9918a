#include "formats/table/row_reader.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "formats/io/input.hpp"
#include "formats/io/recode.hpp"
#include "formats/table/realign.hpp"

namespace gputally {
namespace {

/// Whether text lines up with the columns: there is a space wherever one ends.
bool is_aligned(std::string_view text, const Dialect& dialect) {
  return std::ranges::all_of(dialect.column_ends, [&](std::size_t end) {
    return end >= text.size() || is_blank(text[end]);
  });
}

/// Whether a line that begins like a prompt or a comment, as a job's name may, is a row all the
/// same.
bool is_quoted_row(std::string_view text, const TableShape& shape) {
  const Dialect& dialect = shape.header.dialect;
  if (!dialect.has_quotes || !contains(text, "\"")) return false;
  std::vector<std::string> cells;
  if (!split_cells(text, dialect, cells)) return true;
  return cells.size() == shape.width() && std::ranges::any_of(text, is_digit);
}

/// Whether the line that seems to close a quote is another row, with a cell that begins with one.
bool opens_quote_anew(std::string_view line, const TableShape& shape) {
  Dialect dialect = shape.header.dialect;
  dialect.has_quotes = false;
  std::vector<std::string> cells;
  split_cells(line, dialect, cells);
  const auto quoted =
      std::ranges::find_if(cells, [](const std::string& cell) { return contains(cell, "\""); });
  if (cells.size() != shape.width() || quoted == cells.end()) return false;
  const std::string_view cell = trim(*quoted);
  return cell.size() > 1 && cell[0] == '"' && cell[1] != '"';
}

}  // namespace

void RowReader::start(const Chunk& chunk) {
  const Dialect& dialect = shape_.header.dialect;
  text_ = chunk.text();
  find_separators(chunk, dialect.delimiter.size() == 1 ? dialect.delimiter.front() : '\n',
                  separators_);
  has_quotes_ = dialect.has_quotes && contains(text_, "\"");
  first_line_ = 0;
  next_line_ = 0;
}

std::string_view RowReader::lines(std::size_t first, std::size_t end) const {
  const std::int32_t begin_offset = separators_.offsets[separators_.line_ends[first]] + 1;
  const std::int32_t end_offset = separators_.offsets[separators_.line_ends[end]];
  return {text_.data() + begin_offset, text_.data() + end_offset};
}

/// Whether the separators that the scan found are just the line's cells.
bool RowReader::is_plain(std::size_t index) const {
  const std::size_t cells = separators_.line_ends[index + 1] - separators_.line_ends[index];
  return cells == shape_.width() && !(has_quotes_ && contains(line(index), "\""));
}

/// Whether a line is the rest of the free text that ends the line above.
bool RowReader::continues_last_cell(std::size_t index) const {
  if (index == line_count() || !shape_.rules.back().is_free_text || is_plain(index)) return false;
  const std::string_view text = line(index);
  if (contains(text, shape_.header.dialect.delimiter) || text.starts_with("sacct:")) return false;
  if (trim(text).empty()) return true;
  const bool is_torn_row =
      index + 1 == line_count() && !text_.ends_with('\n') && is_digit(text.front());
  return !is_torn_row && !is_decoration(text);
}

bool RowReader::is_header(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const Header& header = shape_.header;
  split_cells(text, header.dialect, cells_);
  const auto is_named = [](const std::string& cell) { return !trim(cell).empty(); };
  const auto same_name = [](const std::string& a, const std::string& b) {
    return folded(a) == folded(b);
  };
  const auto named = static_cast<std::ptrdiff_t>(std::min(cells_.size(), header.names.size()));
  if (std::equal(cells_.begin(), cells_.begin() + named, header.names.begin(), same_name) &&
      std::ranges::count_if(cells_, is_named) == std::ranges::count_if(header.names, is_named)) {
    return true;
  }
  // Reading on would take its columns for those of the first table.
  const auto known = std::ranges::count_if(cells_, shape_.knows);
  if (known >= 3 && 2 * known > std::ssize(cells_) && std::ranges::none_of(text, is_digit)) {
    throw InputError("a second table, with other columns, begins here",
                     "Save each table in a file of its own, and name all the files.",
                     line_number());
  }
  return false;
}

bool RowReader::next() {
  while (next_line_ < line_count()) {
    first_line_ = next_line_++;
    const std::string_view text = line(first_line_);
    const bool is_plain_line = is_plain(first_line_);
    // Headers and decoration are rare, and rarely begin with a digit.
    if (!is_plain_line || text.empty() || !is_digit(text.front())) {
      const std::string& first_name = shape_.header.names.front();
      const bool may_be_header =
          std::ranges::none_of(text, is_digit) ||
          (!first_name.empty() && contains(text.substr(0, first_name.size() + 16), first_name));
      if (may_be_header && is_header(text)) continue;
      if ((!is_plain_line || may_be_header) && is_decoration(text) && !is_quoted_row(text, shape_))
        continue;
    }
    if (is_plain_line && !continues_last_cell(next_line_)) {
      condition_ = Condition::kWhole;
      row_ = Row(text_, &separators_.offsets[separators_.line_ends[first_line_]]);
      return true;
    }
    condition_ = shape_.header.dialect.is_fixed_width() ? read_fixed_width() : read_delimited();
    if (is_broken()) {
      next_line_ = first_line_ + 1;
    } else {
      keep_cells();
    }
    return true;
  }
  return false;
}

RowReader::Condition RowReader::read_delimited() {
  if (!close_quotes()) return Condition::kOpenQuote;
  if (shape_.has_short_rows && cells_.size() < shape_.width() && trim(cells_.back()).empty())
    cells_.resize(shape_.width());
  const bool was_split = cells_.size() < shape_.width();
  if (was_split && !(shape_.joins_split_rows && join_split_row())) return Condition::kTooFewCells;

  Condition condition = Condition::kWhole;
  if (was_split || cells_.size() > shape_.width()) condition = mend();
  if (condition == Condition::kTooManyCells) return was_split ? Condition::kTooFewCells : condition;

  for (; continues_last_cell(next_line_); ++next_line_) {
    if (trim(line(next_line_)).empty()) continue;
    cells_.back().append("\n").append(line(next_line_));
    condition = std::max(condition, Condition::kMended);
  }
  return condition;
}

/// Splits the row into `cells_`, taking in more lines while a quoted cell is open.
bool RowReader::close_quotes() {
  if (split_cells(text(), shape_.header.dialect, cells_) && cells_.size() == shape_.width())
    return true;

  Dialect dialect = shape_.header.dialect;
  const std::size_t last_line = std::min(line_count(), first_line_ + limits::kLinesInRecord);
  while (!split_cells(text(), dialect, cells_) && next_line_ < last_line) {
    ++next_line_;
    while (next_line_ < last_line && !contains(line(next_line_ - 1), "\"")) ++next_line_;
  }
  const bool is_closed = split_cells(text(), dialect, cells_);
  if (is_closed && cells_.size() == shape_.width() &&
      !opens_quote_anew(line(next_line_ - 1), shape_)) {
    return true;
  }

  // The other way may fit: pandas quotes between pipes, and a name may just begin with a quote.
  next_line_ = first_line_ + 1;
  dialect.has_quotes = !dialect.has_quotes;
  if (split_cells(text(), dialect, cells_) && cells_.size() == shape_.width()) return true;
  return split_cells(text(), shape_.header.dialect, cells_);
}

/// Takes in lines until there are enough cells, but never a line that is a whole row itself.
bool RowReader::join_split_row() {
  const std::size_t last_line = std::min(line_count(), first_line_ + limits::kLinesInRecord);
  std::vector<std::string> more;
  while (cells_.size() < shape_.width() && next_line_ < last_line) {
    split_cells(line(next_line_++), shape_.header.dialect, more);
    const bool may_begin_row = cells_.size() == 1 && shape_.rules.front().is_free_text;
    if (!may_begin_row && realign(more, shape_)) return false;
    cells_.back().append("\n").append(more.front());
    cells_.insert(cells_.end(), more.begin() + 1, more.end());
  }
  return cells_.size() >= shape_.width();
}

RowReader::Condition RowReader::mend() {
  auto realigned = realign(cells_, shape_);
  if (!realigned) return Condition::kTooManyCells;
  cells_ = std::move(realigned->cells);
  return realigned->is_guess ? Condition::kGuessed : Condition::kMended;
}

RowReader::Condition RowReader::read_fixed_width() {
  const Dialect& dialect = shape_.header.dialect;
  const auto suits_columns = [&](std::string_view record) {
    if (!is_aligned(record, dialect)) return false;
    split_cells(record, dialect, cells_);
    return realign(cells_, shape_).has_value();
  };
  // A line break in a name takes one of the row's bytes, like any other character.
  std::string record(text());
  const std::size_t full_bytes = dialect.column_ends.back() + 1;
  for (std::size_t end = next_line_; end < line_count() && record.size() + 1 < full_bytes; ++end) {
    if (record.ends_with('\r')) record.pop_back();
    record.append("\n").append(line(end));
    if (record.size() - (record.ends_with('\r') ? 1 : 0) == full_bytes && suits_columns(record)) {
      next_line_ = end + 1;
      return Condition::kMended;
    }
  }
  return suits_columns(text()) ? Condition::kWhole : Condition::kTooFewCells;
}

void RowReader::keep_cells() {
  kept_text_.clear();
  kept_offsets_.assign(1, -1);
  const bool has_returns = contains(text(), "\r");
  for (std::string& cell : cells_) {
    if (has_returns) std::erase(cell, '\r');
    kept_text_ += cell;
    kept_offsets_.push_back(static_cast<std::int32_t>(kept_text_.size()));
    kept_text_ += '\n';
  }
  row_ = Row(kept_text_, kept_offsets_.data());
}

std::string_view RowReader::fault() const {
  if (shape_.header.dialect.is_fixed_width()) return "it does not line up with the columns";
  if (condition_ == Condition::kOpenQuote) return "a quote is never closed";
  return condition_ == Condition::kTooFewCells ? "it has fewer cells than there are columns"
                                               : "it has more cells than there are columns";
}

}  // namespace gputally
