#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/samples/tables/reading_parser.hpp"
#include "formats/samples/tables/wide_file.hpp"
#include "model/notice.hpp"

namespace gputally {

/// Counts the numbers of one metric in a table's first rows, and those that cannot be readings.
struct RangeCount {
  Metric metric{};
  int numbers = 0;
  int impossible = 0;

  void add(const Measure& measure, std::string_view cell, DecimalMark mark);
  /// If they are too many for a sensor's glitches.
  [[nodiscard]] std::optional<Notice> warning(std::string_view name, std::string remedy) const;
};

/// Only peeks, from the first row.
std::vector<Notice> range_warnings(const WideFile& file, Input& input);

}  // namespace gputally
