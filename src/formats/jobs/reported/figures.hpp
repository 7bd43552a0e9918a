#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "base/limits.hpp"
#include "base/maybe.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "base/units.hpp"
#include "model/metrics.hpp"

/// Checked values for the members of a `ReportedUse`.
namespace gputally {

inline Maybe<float> possible(Metric metric, Maybe<> value) {
  const MetricInfo& info = info_of(metric);
  return value >= info.least && value <= info.greatest ? static_cast<float>(*value)
                                                       : Maybe<float>{};
}

inline Maybe<float> possible_seconds(Maybe<> seconds) {
  const bool is_possible = seconds >= 0.0 && seconds <= limits::kRunYears * 365 * kDay;
  return is_possible ? static_cast<float>(*seconds) : Maybe<float>{};
}

inline std::int16_t gpu_index_of(std::string_view text) {
  const std::int64_t index = parse_digits(text).value_or(-1);
  return static_cast<std::int16_t>(index <= std::numeric_limits<std::int16_t>::max() ? index : -1);
}

}  // namespace gputally
