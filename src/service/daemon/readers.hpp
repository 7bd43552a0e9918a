#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "device/control.hpp"
#include "device/device.hpp"
#include "service/daemon/audience.hpp"
#include "service/daemon/json.hpp"
#include "service/daemon/worker.hpp"
#include "service/http/reply.hpp"

/// Each device is read on a worker of its own, apart from the one that changes it.
namespace gputally::service::daemon {

/// A counter without its wraps. It must be read at least once in each.
class Odometer {
 public:
  /// Without a range, the counter is passed on as it is, so that clients can tell a reset.
  explicit Odometer(Maybe<> range_j) : range_j_(range_j) {}

  device::Reading advance(device::Reading counter_j);
  [[nodiscard]] bool wraps() const { return static_cast<bool>(range_j_); }

 private:
  Maybe<> range_j_;
  Maybe<> last_j_;
  double wrapped_j_ = 0;
};

/// In whole thousandths or millionths, as zeusd gives its figures. Null if it is missing.
Json scaled(Maybe<> value, double factor);
Json timestamp_ms();
/// Throws `HttpError` if there is no value.
double required(const device::Reading& reading, std::string_view subject);

class GpuReader {
 public:
  GpuReader(int id, std::unique_ptr<device::Device> sensors,
            std::unique_ptr<device::Control> settings, double poll_hz, double timeout_s);

  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] const DeviceInfo& info() const { return sensors_->info; }
  [[nodiscard]] bool has_counter() const { return has_counter_; }
  Worker& worker() { return worker_; }
  void add_stream(EventStream stream, bool wants_repeats);

  // These are for tasks on `worker`.
  device::Reading read(Metric metric) { return sensors_->read(metric); }
  device::Reading read_energy_j() { return odometer_.advance(sensors_->read_energy_j()); }
  /// Only to read.
  device::Control& settings() { return *settings_; }

 private:
  double poll(double period_s);

  int id_;
  std::unique_ptr<device::Device> sensors_;
  std::unique_ptr<device::Control> settings_;
  Odometer odometer_;
  bool has_counter_;
  std::string streamed_mw_;
  Audience audience_;
  Worker worker_;
};

/// One package and its memory. RAPL has only counters, so they are polled all the time.
class CpuReader {
 public:
  class Zone {
   public:
    explicit Zone(std::unique_ptr<device::Device> device);

    device::Reading read_energy_j() { return odometer_.advance(device_->read_energy_j()); }
    /// Between the last two polls.
    [[nodiscard]] device::Reading power_w() const { return power_w_; }
    [[nodiscard]] const DeviceInfo& info() const { return device_->info; }
    void poll();

   private:
    std::unique_ptr<device::Device> device_;
    Odometer odometer_;
    Maybe<> polled_j_;
    Maybe<> polled_s_;
    device::Reading power_w_;
  };

  /// `dram` may be null.
  CpuReader(std::unique_ptr<device::Device> package, std::unique_ptr<device::Device> dram,
            double poll_hz, double timeout_s);

  [[nodiscard]] int id() const { return package_.info().index; }
  [[nodiscard]] bool has_dram() const { return dram_.has_value(); }
  Worker& worker() { return worker_; }
  void add_stream(EventStream stream) { audience_.add(std::move(stream)); }

  // These are for tasks on `worker`.
  Zone& package() { return package_; }
  std::optional<Zone>& dram() { return dram_; }
  /// `cpu_mw` and `dram_mw`. Just after the start, it waits for a second poll.
  Json::Members power();

 private:
  void poll();

  Zone package_;
  std::optional<Zone> dram_;
  double period_s_;
  Maybe<> polled_s_;
  Audience audience_;
  Worker worker_;
};

}  // namespace gputally::service::daemon
