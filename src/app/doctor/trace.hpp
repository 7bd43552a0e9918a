#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/device.hpp"

namespace gputally::doctor {

/// Reads in a row that gave the same value, or that all failed.
struct Plateau {
  double first_s = 0;
  double last_s = 0;
  Maybe<> value;
};

/// All that one sensor said, with nothing mended. Times count from the start of its observation.
struct Trace {
  /// Nothing stands for the energy counter.
  std::optional<Metric> metric;
  std::vector<Plateau> plateaus;
  std::vector<double> calls_s;
  std::int64_t failures = 0;
  /// What the last read met with.
  device::Fault fault = device::Fault::kNone;

  void add(double begin_s, double end_s, device::Reading reading);

  [[nodiscard]] std::string_view key() const;
  [[nodiscard]] std::string_view label() const;
  /// `ok`, `unsupported`, `no permission`, `lost`, `failed` or `implausible`.
  [[nodiscard]] std::string_view state() const;
  [[nodiscard]] bool has_answered() const { return static_cast<bool>(greatest_value()); }
  [[nodiscard]] bool is_refused() const;
  /// Missing unless the state is `ok`.
  [[nodiscard]] Maybe<> latest() const;
  [[nodiscard]] Maybe<> least_value() const;
  [[nodiscard]] Maybe<> greatest_value() const;
};

/// What was seen of one device.
struct Observation {
  DeviceInfo info;
  device::EnergyLimits limits;
  double duration_s = 0;
  /// The counter, power, and then a GPU's other sensors.
  std::vector<Trace> traces;
  std::optional<Throttle> throttle;
  std::optional<std::size_t> processes;
  /// What nvidia-smi printed meanwhile, if it was asked.
  std::optional<std::string> nvidia_smi;

  [[nodiscard]] const Trace& counter() const { return traces[0]; }
  [[nodiscard]] const Trace& power() const { return traces[1]; }
  /// An empty one if it was not read.
  [[nodiscard]] const Trace& trace_of(Metric metric) const;
};

}  // namespace gputally::doctor
