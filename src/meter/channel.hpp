#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "device/device.hpp"
#include "meter/energy_curve.hpp"
#include "meter/sample.hpp"
#include "meter/tick_tracker.hpp"

namespace gputally::meter {

/// What is known about a device, besides its readings.
struct ChannelStatus {
  CounterHealth counter;
  Maybe<> counter_period_s;
  /// What the last read of the counter met with.
  device::Fault counter_fault = device::Fault::kNone;
  bool was_lost = false;
  Maybe<> idle_power_w;
  Totals totals;
  /// Segments reach up to here.
  double covered_s = 0;
};

/// What the readers of windows need from the next read.
struct Demand {
  /// Windows are being opened and closed, so each tick is worth having.
  bool is_busy = false;
  /// Somebody waits for the energy up to here.
  double wanted_s = 0;
};

/// Everything that the sampler does for one device. It has no thread, so tests can set its clock.
class Channel {
 public:
  /// Reads the device at once.
  Channel(std::unique_ptr<device::Device> device, double interval_s, std::function<double()> clock);

  /// A round of readings, the counter among them.
  Sample read_all();
  /// Only what energy needs.
  void read_energy();
  /// When `read_energy` is due; `kNever` if the next round will do.
  [[nodiscard]] double next_read_s(Demand demand) const;
  /// Looking for a slow driver's ticks takes all the thread's time, so devices take turns at it.
  [[nodiscard]] bool is_searching_slowly() const;

  void take_segments(std::vector<Segment>& segments);
  [[nodiscard]] ChannelStatus status() const;
  [[nodiscard]] device::Device& device() const { return *device_; }
  /// As the last round left it, with the last reading of each sensor that was not due.
  [[nodiscard]] const Sample& latest() const { return latest_; }

 private:
  struct Sensor {
    Metric metric;
    double every_s = 0;
    double due_s = 0;
  };

  void read_counter(bool is_on_time);
  Maybe<> read_sensor(Sensor& sensor);
  void give_up_on_stale_counter();
  void learn_idle_power(const Segment& segment);
  [[nodiscard]] bool has_stale_counter() const;
  [[nodiscard]] bool has_slow_counter() const;

  std::unique_ptr<device::Device> device_;
  std::function<double()> clock_;
  /// Power comes first.
  std::vector<Sensor> sensors_;
  double throttle_due_s_ = 0;
  EnergyCurve curve_;
  ChannelStatus status_;
  Sample latest_;
  double last_energy_read_s_ = 0;

  std::optional<TickTracker> tracker_;
  double counter_j_ = 0;
  double counter_due_s_ = 0;
  double counter_changed_s_ = 0;
  double counter_read_s_ = 0;

  /// Since when utilisation has read 0, and the segments since that are not yet in `status_`.
  double quiet_since_s_ = kNever;
  double quiet_s_ = 0;
  double quiet_j_ = 0;
};

}  // namespace gputally::meter
