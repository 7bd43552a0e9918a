#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/io/input.hpp"
#include "formats/table/row_reader.hpp"

namespace gputally {

/// The first few lines of an input, in which to look for a header.
std::string_view first_lines_of(Input& input);

/// Whether a line is a time and nothing else, as `date` prints it.
bool is_date_line(std::string_view line);

/// Whether the reader stands on such a line, which is no record.
inline bool is_on_date_line(const RowReader& rows, const TableShape& shape) {
  return (rows.is_broken() || shape.width() == 1) && is_date_line(rows.text());
}

/// Rows of samples hold no free text, so none is ever pieced together from several lines.
TableShape shape_of_samples(Header header, KnowsColumn knows);

/// A table's first rows, from which its habits are learnt.
struct FirstRows {
  struct Entry {
    std::vector<std::string> cells;
    /// A header, a date or the like stands between it and the row above.
    bool follows_break = false;
  };

  /// Looks at the rows that come after `skipped_bytes`, and leaves all unread.
  FirstRows(Input& input, const TableShape& shape, std::size_t skipped_bytes);

  /// The cells of a column that hold a value.
  [[nodiscard]] std::vector<std::string_view> cells_of(std::size_t column) const;

  std::vector<Entry> rows;
  std::vector<std::string> date_lines;
  /// The last row ends the input without a newline, so it may be torn.
  bool has_open_end = false;
};

/// Tells a last line that was cut short within its last cell, by what that column always has.
class TornEnd {
 public:
  static constexpr std::string_view kReason = "it is cut short, as in a log still being written";

  TornEnd() = default;
  /// `is_reading` is false for a column of labels or times.
  TornEnd(const FirstRows& first, std::size_t column, bool is_reading);

  /// For the last cell of a line without a newline.
  [[nodiscard]] bool is_torn(std::string_view cell) const;

 private:
  std::string unit_;
  std::size_t least_decimals_ = 0;
  std::size_t least_bytes_ = 0;
  bool may_be_empty_ = true;
};

}  // namespace gputally
