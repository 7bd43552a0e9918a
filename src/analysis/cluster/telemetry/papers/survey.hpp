#pragma once

#include <array>
#include <cstdint>

#include "base/maybe.hpp"
#include "base/units.hpp"
#include "model/telemetry.hpp"

namespace gputally::papers {

/// A device's stretches added up.
struct DeviceTotals {
  /// Missing if it has no times.
  Maybe<> begin_s;
  Maybe<> end_s;
  double active_s = 0;
  double observed_s = 0;
  double metered_s = 0;
  Maybe<> energy_j;
};

DeviceTotals totals_of(const Device& device);

inline const Totals& totals_of(const Device& device, Metric metric) {
  return device.metrics[index_of(metric)];
}

/// All the GPUs, or all the servers.
struct Fleet {
  std::int64_t devices = 0;
  std::int64_t samples = 0;
  std::int64_t untimed = 0;
  /// The devices that `energy_j` covers.
  std::int64_t metered = 0;
  Maybe<> energy_j;
  /// The median of the devices' usual steps.
  Maybe<> interval_s;
};

/// What the telemetry holds.
struct Survey {
  Fleet gpus;
  Fleet servers;
  /// Those that are named, whether for their GPUs or for themselves.
  std::int64_t nodes = 0;
  /// Of the devices with dates.
  Maybe<> begin_s;
  Maybe<> end_s;
  std::array<Totals, kMetricCount> metrics;
  /// The GPUs of which nothing tells whether they worked, and their power.
  std::int64_t silent_gpus = 0;
  Totals silent_power;

  [[nodiscard]] const Totals& of(Metric metric) const { return metrics[index_of(metric)]; }
};

Survey survey_of(const Telemetry& telemetry);

/// From the metric's sketch, but never above its exact maximum.
Maybe<> quantile_of(const Telemetry& telemetry, const Survey& survey, Metric metric,
                    double fraction);

}  // namespace gputally::papers
