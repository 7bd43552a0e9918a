#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "analysis/rows/column.hpp"
#include "formats/arrow/arrow_abi.hpp"

namespace gputally::bindings {

/// Columns in Arrow's layout. Copies of the table share them, as does all that is exported.
class ArrowTable {
 public:
  using CellAt = std::function<rows::Cell(std::size_t row)>;

  explicit ArrowTable(std::size_t row_count) : row_count_(row_count) {}

  /// A time becomes a timestamp in UTC, to the microsecond. Each text is copied at once.
  void add(std::string name, rows::Type type, const CellAt& cell_at);
  /// For long texts that come again and again. Each is made clean UTF-8, and stored once.
  void add_names(std::string name, const CellAt& cell_at);

  [[nodiscard]] std::size_t row_count() const { return row_count_; }
  [[nodiscard]] std::size_t column_count() const { return columns_.size(); }
  [[nodiscard]] const std::string& name(std::size_t column) const;
  [[nodiscard]] rows::Type type(std::size_t column) const;
  /// A time is whole microseconds here.
  [[nodiscard]] rows::Cell cell(std::size_t column, std::size_t row) const;

  /// The caller must release these.
  [[nodiscard]] arrow::Schema schema() const;
  [[nodiscard]] arrow::Stream stream() const;

  struct Column;

 private:
  std::size_t row_count_;
  std::vector<std::shared_ptr<const Column>> columns_;
};

}  // namespace gputally::bindings
