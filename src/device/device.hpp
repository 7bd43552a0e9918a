#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gputally/basis.hpp>
#include <gputally/devices.hpp>

#include "base/maybe.hpp"
#include "model/metrics.hpp"
#include "model/throttle.hpp"

/// Sensors. Nothing here changes a device.
namespace gputally::device {

enum class Fault : std::uint8_t {
  kNone,
  kUnsupported,
  kNoPermission,
  kLost,    ///< The device has dropped out.
  kFailed,  ///< This time; it may answer the next.
};

/// Asking again at once would not help.
constexpr bool is_refusal(Fault fault) {
  return fault == Fault::kUnsupported || fault == Fault::kNoPermission;
}

/// A value or why there is none. With neither, it is too early to tell.
struct Reading {
  Maybe<> value;
  Fault fault = Fault::kNone;

  static Reading failed(Fault why) { return {.fault = why}; }
};

struct Process {
  /// As the driver sees it, which in a container may be another namespace's.
  std::int64_t pid = 0;
  Maybe<> memory_mib;
};

struct EnergyLimits {
  /// Where the counter wraps, if it does.
  Maybe<> counter_range_j;
  /// The most that the hardware can be set to draw.
  Maybe<> max_power_w;
};

/// Gives what the driver says, in the catalogue's units, and leaves judging it to the meter. No
/// call throws, and only one is made at a time.
class Device {
 public:
  explicit Device(DeviceInfo device_info) : info(std::move(device_info)) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// `Metric::kPower` is the most immediate reading that the device has, whatever its kind.
  virtual Reading read(Metric metric) = 0;
  /// The counter as it stands, with its wraps and resets.
  virtual Reading read_energy_j() = 0;
  virtual EnergyLimits energy_limits() { return {}; }
  virtual std::optional<Throttle> read_throttle() { return std::nullopt; }
  virtual std::optional<std::vector<Process>> read_processes() { return std::nullopt; }

  DeviceInfo info;
};

inline Basis basis_of(const DeviceInfo& info) {
  if (info.is_simulated) return Basis::kModelled;
  return info.share < 1 ? Basis::kApportioned : Basis::kMeasured;
}

struct Found {
  std::vector<std::unique_ptr<Device>> devices;
  std::vector<Warning> warnings;
};

}  // namespace gputally::device
