#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include <gputally/meter.hpp>

#include "device/device.hpp"
#include "meter/board.hpp"

namespace gputally::meter {

class Sampling;

/// Keeps a thread reading some devices for as long as it lives. Safe to use from any thread.
class Sampler {
 public:
  /// Finds the devices, and shares the sampler that already has the same ones and settings, if any.
  static std::shared_ptr<Sampler> shared(const MeterOptions& options);

  /// Takes only the interval and the timelines' size from `options`.
  Sampler(device::Found found, const MeterOptions& options);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  /// Never waits.
  ~Sampler();

  [[nodiscard]] const std::vector<DeviceInfo>& devices() const;
  [[nodiscard]] std::vector<Warning> warnings() const;
  /// With the last reading of each sensor, whichever round it came from.
  [[nodiscard]] Sample latest(std::size_t device) const;
  [[nodiscard]] ChannelStatus status(std::size_t device) const;
  [[nodiscard]] std::vector<TimelinePoint> timeline(std::size_t device, Metric metric) const;
  /// Of the whole device.
  [[nodiscard]] std::vector<TimelinePoint> energy_timeline(std::size_t device) const;

  /// Starts with each device's latest sample, and is fed for as long as the caller keeps it.
  [[nodiscard]] std::shared_ptr<Feed> subscribe(std::size_t capacity) const;
  /// What has come since the last call.
  static Feed take(Feed& feed);

  /// Runs `use` between the thread's own calls. False if the driver has hung.
  bool with_device(std::size_t device, const std::function<void(device::Device&)>& use) const;

  [[nodiscard]] const std::shared_ptr<Sampling>& sampling() const { return sampling_; }

 private:
  double interval_s_;
  std::size_t timeline_points_;
  std::shared_ptr<Sampling> sampling_;
};

}  // namespace gputally::meter
