#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gputally/devices.hpp>

#include "base/maybe.hpp"
#include "model/metrics.hpp"
#include "model/throttle.hpp"

/// What `gputally watch` knows at one instant, from which each of its outputs is made.
namespace gputally::watch {

/// What a GPU can tell, in the order of the outputs.
inline constexpr std::array kGpuMetrics{
    Metric::kPower,       Metric::kPowerLimit,     Metric::kGpuMemoryPower,
    Metric::kGpuUtil,     Metric::kMemoryUtil,     Metric::kMemoryUsed,
    Metric::kMemoryTotal, Metric::kGpuTemperature, Metric::kMemoryTemperature,
    Metric::kSmClock,     Metric::kMemoryClock,    Metric::kEngineActive,
    Metric::kSmActive,    Metric::kSmOccupancy,    Metric::kTensorActive,
    Metric::kDramActive};

struct Process {
  std::int64_t pid = 0;
  /// Empty if it cannot be seen from here.
  std::string name;
  Maybe<> memory_mib;
};

struct DeviceFrame {
  DeviceInfo info;
  /// `GPU 0`, `gpu` and `measured`.
  std::string label;
  std::string_view kind;
  std::string_view basis;

  /// Of the whole device. Power and utilisation are means since the last frame.
  std::array<Maybe<>, kMetricCount> readings;
  /// Some of `kThrottleReasons`.
  std::optional<std::vector<std::string_view>> throttled_by;
  std::optional<std::vector<Process>> processes;
  /// The power of the latest frames, this one's last.
  std::vector<Maybe<>> history_w;

  /// The job's share since the start, outside `unobserved_s`. It never falls.
  double observed_j = 0;
  double unobserved_s = 0;
  /// Whether energy has been counted ever since the last frame.
  bool is_counting = false;
  /// The job's share.
  Maybe<> idle_power_w;

  [[nodiscard]] Maybe<> operator[](Metric metric) const { return readings[index_of(metric)]; }
  [[nodiscard]] bool is_gpu() const { return info.kind == DeviceKind::kGpu; }
  [[nodiscard]] Maybe<> energy_j() const { return unobserved_s > 0 ? Maybe<>{} : observed_j; }
};

/// The work of a stretch of time, and the GPUs' energy for each unit of it.
struct Yield {
  Maybe<> units;
  Maybe<> units_per_s;
  Maybe<> j_per_unit;
  Maybe<> j_per_unit_above_idle;
};

struct WorkFrame {
  /// `token`.
  std::string unit;
  /// As the server's counter has risen; missing while it does not answer.
  Maybe<> counted;
  Yield so_far;
  Yield recent;
  double recent_s = 0;
};

using Labels = std::map<std::string, std::string>;

struct Frame {
  double unix_s = 0;
  double elapsed_s = 0;
  bool is_last = false;
  /// From daemons' streams, which tell only power.
  bool is_streamed = false;
  std::string node;
  /// The job's and the user's.
  Labels labels;
  std::vector<DeviceFrame> devices;
  std::optional<WorkFrame> work;
  std::vector<Warning> warnings;

  /// Missing if there is no such device, or if any of them lacks the figure.
  template <typename Figure>
  [[nodiscard]] Maybe<> sum(DeviceKind kind, const Figure& figure) const {
    std::optional<Maybe<>> total;
    for (const DeviceFrame& device : devices) {
      if (device.info.kind == kind) total = total.value_or(0) + figure(device);
    }
    return total.value_or(Maybe<>{});
  }
  [[nodiscard]] Maybe<> energy_j(DeviceKind kind) const {
    return sum(kind, [](const DeviceFrame& each) { return each.energy_j(); });
  }
  [[nodiscard]] Maybe<> power_w(DeviceKind kind) const {
    return sum(kind, [](const DeviceFrame& each) { return each[Metric::kPower]; });
  }
  [[nodiscard]] Maybe<> gpu_idle_power_w() const {
    return sum(DeviceKind::kGpu, [](const DeviceFrame& each) { return each.idle_power_w; });
  }
  [[nodiscard]] bool is_simulated() const {
    return std::ranges::any_of(devices, [](const auto& each) { return each.info.is_simulated; });
  }
  /// Empty if there is none.
  [[nodiscard]] std::string label(const std::string& name) const {
    return labels.contains(name) ? labels.at(name) : "";
  }
};

}  // namespace gputally::watch
