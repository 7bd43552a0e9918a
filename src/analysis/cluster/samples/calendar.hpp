#pragma once

#include <cstdint>

#include "base/time.hpp"

namespace gputally::samples {

/// Where stretches end whatever the jobs do, so that they can be summed by period.
struct Calendar {
  /// Each includes the edges of those before it.
  enum class Cut : std::uint8_t { kMonths, kDays, kFiveMinutes };

  TimeZone zone;
  Cut cut = Cut::kMonths;

  [[nodiscard]] std::int64_t edge_after_ms(std::int64_t time_ms) const;
};

/// Rounds down, also before 1970.
constexpr std::int64_t steps_in(std::int64_t time_ms, std::int64_t step_ms) {
  return (time_ms / step_ms) - (time_ms % step_ms < 0 ? 1 : 0);
}

inline constexpr std::int64_t kFiveMinutesMs = 300'000;

}  // namespace gputally::samples
