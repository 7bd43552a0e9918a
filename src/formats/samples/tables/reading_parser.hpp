#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/samples/tables/fixed_cells.hpp"
#include "formats/samples/tables/measure.hpp"
#include "model/read_options.hpp"

namespace gputally {

/// Reads the cells of one measure. A unit in a cell overrules that of its column.
class ReadingParser {
 public:
  ReadingParser(Measure measure, DecimalMark mark);

  [[nodiscard]] const Measure& measure() const { return measure_; }

  /// In the metric's unit, whether possible or not.
  [[nodiscard]] Maybe<> value(std::string_view cell) const;
  /// For a trimmed cell of a metric.
  [[nodiscard]] Fixed read(std::string_view cell) const;
  /// The same for an untrimmed cell that lies in a chunk.
  [[nodiscard]] Fixed read_quickly(std::string_view cell) const;
  /// The same for many, with `kSpareReadings` of room after them. Returns how many are missing.
  [[nodiscard]] std::int64_t read_quickly(const CellList& cells, Fixed* readings) const;
  /// For a trimmed cell of an energy counter; negative if it is missing.
  [[nodiscard]] std::int64_t read_counter_mj(std::string_view cell) const;

 private:
  /// The readings that are possible and need no converting.
  FixedRange range_;
  char mark_char_;
  DecimalMark mark_;
  Measure measure_;
};

}  // namespace gputally
