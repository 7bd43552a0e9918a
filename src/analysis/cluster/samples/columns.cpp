#include "analysis/cluster/samples/columns.hpp"

#include <algorithm>

#include "base/vectorised.hpp"

namespace gputally::samples {

GPUTALLY_VECTORISED bool has_missing(Column readings) {
  Fixed signs = 0;
  for (const Fixed reading : readings) signs |= reading;
  return signs < 0;
}

GPUTALLY_VECTORISED Totals totals_of(Column readings) {
  // A window's readings could pass 32 bits, so their halves are summed apart.
  Fixed low = 0;
  Fixed high = 0;
  Fixed missing = 0;
  Fixed highest = kNoReading;
  for (const Fixed reading : readings) {
    low += reading & UINT16_MAX;
    high += reading >> 16;
    missing -= reading >> 31;
    highest = std::max(highest, reading);
  }
  return {.count = std::ssize(readings) - missing,
          .sum = (std::int64_t{high} << 16) + low - (std::int64_t{missing} * kNoReading),
          .highest = highest};
}

GPUTALLY_VECTORISED Spread spread_of(Column readings, Column util, Fixed active) {
  // A window of squares could pass 64 bits. Their upper halves tell how often their sum did.
  std::uint64_t wrapped = 0;
  std::uint64_t high = 0;
  std::uint32_t sum_low = 0;
  std::uint32_t sum_high = 0;
  std::int32_t count = 0;
  for (std::size_t row = 0; row < readings.size(); ++row) {
    const Fixed counts = ((active - 1 - util[row]) & ~readings[row]) >> 31;
    const auto value = static_cast<std::uint32_t>(readings[row] & counts);
    const std::uint64_t square = std::uint64_t{value} * value;
    wrapped += square;
    high += square >> 32;
    sum_low += value & UINT16_MAX;
    sum_high += value >> 16;
    count -= counts;
  }
  return {.sum_of_squares = (Int128{high} << 32) + (wrapped - (high << 32)),
          .sum = (std::int64_t{sum_high} << 16) + sum_low,
          .count = count};
}

GPUTALLY_VECTORISED void classify_rows(Column util, Column effort, ActivityLimits limits,
                                       Activity* activity) {
  if (effort.empty()) {
    effort = util;
    limits.least_effort = 0;
  }
  for (std::size_t row = 0; row < util.size(); ++row) {
    const int is_working = static_cast<int>(util[row] >= limits.active);
    const int is_stalled = static_cast<int>(util[row] >= limits.busy) &
                           static_cast<int>(effort[row] < limits.least_effort);
    activity[row] = static_cast<Activity>(1 + is_working + is_stalled);
  }
}

GPUTALLY_VECTORISED void find_stops(Column readings, const Activity* activity,
                                    std::uint8_t* stops) {
  for (std::size_t row = 1; row < readings.size(); ++row) {
    stops[row] = static_cast<std::uint8_t>(static_cast<int>(readings[row] < 0) |
                                           static_cast<int>(activity[row] != activity[row - 1]));
  }
}

}  // namespace gputally::samples
