#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "base/maybe.hpp"
#include "model/metrics.hpp"

namespace gputally {

/// What a column or a series measures: a metric of the catalogue, or the energy counter.
struct Quantity {
  static constexpr std::size_t kEnergyCounter = kMetricCount;

  /// A metric's index, or `kEnergyCounter`.
  std::size_t index = kEnergyCounter;
  double factor = 1;

  [[nodiscard]] bool is_counter() const { return index == kEnergyCounter; }
  [[nodiscard]] Metric metric() const { return static_cast<Metric>(index); }
  [[nodiscard]] std::string_view key() const;
  /// In the metric's unit, or in mJ. Missing if it is no number, impossible or a blank of DCGM's.
  [[nodiscard]] Maybe<> read(std::string_view text) const;
};

std::optional<Quantity> find_quantity(std::string_view name);

/// Every quantity that dcgm-exporter or `gputally watch` can serve, as they spell them.
std::span<const std::string_view> exporter_metric_names();

/// Missing unless all of `text` is one finite number, as programs print them.
Maybe<> plain_number(std::string_view text);

}  // namespace gputally
