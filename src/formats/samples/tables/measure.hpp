#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/metrics.hpp"

namespace gputally {

/// What some numbers measure, and in which unit.
struct Measure {
  /// None for a counter of energy, whose unit is the millijoule.
  std::optional<Metric> metric;
  /// Brings a number into the metric's unit.
  double factor = 1;

  [[nodiscard]] bool is_of_node() const { return metric && gputally::is_of_node(*metric); }
  /// The same in another unit; nothing if that is no unit of this metric.
  [[nodiscard]] std::optional<Measure> in(std::string_view unit) const;
  [[nodiscard]] std::string description() const;
};

/// By a name with or without a unit: `power.draw [W]`, `memory_used_bytes`, `Energy (kWh)`.
std::optional<Measure> measure_named(std::string_view name);

/// A cell such as `631.95 W` in its two parts. Either may be empty.
struct NumberAndUnit {
  explicit NumberAndUnit(std::string_view cell);

  std::string_view number;
  std::string_view unit;
};

/// Whether a trimmed cell says "no value", also in nvidia-smi's way: `[Not Supported]`.
bool is_sentinel(std::string_view cell);

}  // namespace gputally
