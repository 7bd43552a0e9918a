#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "base/maybe.hpp"
#include "device/device.hpp"
#include "meter/segment.hpp"
#include "model/metrics.hpp"

namespace gputally::meter {

/// One round of readings of a whole device, not apportioned.
struct Sample {
  /// Its place in `Meter::devices`.
  std::size_t device = 0;
  double monotonic_s = 0;
  double unix_s = 0;
  /// Power, utilisation and used memory are read in every round, and the rest once a second.
  std::array<Maybe<>, kMetricCount> values;
  std::optional<Throttle> throttle;
  /// Since the sampler began, up to `totals_monotonic_s`, which is a tick or so behind.
  Totals totals;
  double totals_monotonic_s = 0;

  [[nodiscard]] Maybe<> operator[](Metric metric) const { return values[index_of(metric)]; }
};

}  // namespace gputally::meter
