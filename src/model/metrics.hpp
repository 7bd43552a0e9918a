#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

/// The one catalogue of what telemetry can measure.
namespace gputally {

enum class Metric : std::uint8_t {
  // Kept for each job as well as for each device.
  kGpuUtil,
  kMemoryUtil,
  kMemoryUsed,
  kPower,
  kSmActive,
  kPcieRx,
  kPcieTx,
  // Kept for each GPU.
  kEngineActive,
  kSmOccupancy,
  kTensorActive,
  kDramActive,
  kMemoryFree,
  kMemoryTotal,
  kAveragePower,
  kGpuMemoryPower,
  kPowerLimit,
  kGpuTemperature,
  kMemoryTemperature,
  kSmClock,
  kMemoryClock,
  kXid,
  // Of a whole node.
  kCpuUtil,
  kHostMemoryUtil,
  kNetworkRx,
  kNetworkTx,
  kNodePower,
  kCpuPower,
  kDramPower,
  kSupplyPower,
};
inline constexpr std::size_t kJobMetricCount = static_cast<std::size_t>(Metric::kPcieTx) + 1;
inline constexpr std::size_t kMetricCount = static_cast<std::size_t>(Metric::kSupplyPower) + 1;

constexpr std::size_t index_of(Metric metric) { return static_cast<std::size_t>(metric); }
constexpr bool is_of_node(Metric metric) { return metric >= Metric::kCpuUtil; }

/// A reading in thousandths of its metric's unit. Sums of these are exact in any order.
using Fixed = std::int32_t;
inline constexpr double kFixedPerUnit = 1000;
/// Every valid reading is 0 or more. This never leaves the readers and the accumulators.
inline constexpr Fixed kNoReading = -1;

struct MetricInfo {
  Metric metric;
  /// In JSON and in the settings, with its unit: `power_w`.
  std::string_view key;
  std::string_view label;
  std::string_view unit;
  /// A reading outside these is impossible, and counts as missing.
  double least;
  double greatest;
  std::string_view meaning;
  /// What tools call it, folded, each with `*FACTOR` if its unit differs.
  std::string_view names;

  /// `kNoReading` if `value`, which is in the metric's unit, is impossible or NaN.
  [[nodiscard]] Fixed fixed(double value) const {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the value is small and not negative
    return value >= least && value <= greatest ? static_cast<Fixed>((value * kFixedPerUnit) + 0.5)
                                               : kNoReading;
  }
};

std::span<const MetricInfo> all_metrics();
const MetricInfo& info_of(Metric metric);

struct NamedMetric {
  Metric metric;
  /// Brings a value into the metric's unit.
  double factor = 1;
};

/// By its key or any tool's name for it, in any letter case and punctuation.
std::optional<NamedMetric> find_metric(std::string_view name);

}  // namespace gputally
