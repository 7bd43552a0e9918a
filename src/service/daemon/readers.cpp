#include "service/daemon/readers.hpp"

#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "base/system.hpp"

namespace gputally::service::daemon {
namespace {

/// No counter wraps in less than minutes.
constexpr double kQuietPollS = 1;

Worker::Limits reading_limits(double timeout_s) {
  return {.patience_s = timeout_s, .wait_s = timeout_s};
}

}  // namespace

device::Reading Odometer::advance(device::Reading counter_j) {
  if (!counter_j.value || !range_j_) return counter_j;
  if (counter_j.value < last_j_) wrapped_j_ += *range_j_;
  last_j_ = counter_j.value;
  return {.value = counter_j.value + wrapped_j_};
}

Json scaled(Maybe<> value, double factor) {
  return value ? Json(std::llround(*value * factor)) : Json();
}

Json timestamp_ms() { return scaled(unix_now_s(), 1e3); }

double required(const device::Reading& reading, std::string_view subject) {
  if (reading.value) return *reading.value;
  switch (reading.fault) {
    case device::Fault::kUnsupported:
      throw HttpError(400, fmt::format("{} is not supported.", subject));
    case device::Fault::kNoPermission:
      throw HttpError(403, fmt::format("{} is closed to the daemon's user.", subject));
    case device::Fault::kLost:
      throw HttpError(500, fmt::format("{} cannot be read: the device is lost.", subject));
    default:
      throw HttpError(500, fmt::format("{} could not be read.", subject));
  }
}

GpuReader::GpuReader(int id, std::unique_ptr<device::Device> sensors,
                     std::unique_ptr<device::Control> settings, double poll_hz, double timeout_s)
    : id_(id),
      sensors_(std::move(sensors)),
      settings_(std::move(settings)),
      odometer_(sensors_->energy_limits().counter_range_j),
      has_counter_(sensors_->read_energy_j().fault != device::Fault::kUnsupported),
      worker_(fmt::format("GPU {}", id), reading_limits(timeout_s)) {
  worker_.repeat([this, poll_hz] { return poll(1 / poll_hz); });
}

void GpuReader::add_stream(EventStream stream, bool wants_repeats) {
  if (audience_.add(std::move(stream), wants_repeats)) worker_.repeat_now();
}

double GpuReader::poll(double period_s) {
  if (odometer_.wraps()) read_energy_j();
  if (audience_.is_empty()) return kQuietPollS;
  const Maybe<> power_w = read(Metric::kPower).value;
  const Json power_mw = scaled(power_w, 1e3);
  const bool is_repeat = std::exchange(streamed_mw_, power_mw.text()) == power_mw.text();
  if (power_w) {
    audience_.send(
        Json::object({{"timestamp_ms", timestamp_ms()}, {"gpu_id", id_}, {"power_mw", power_mw}}),
        is_repeat);
  }
  return period_s;
}

CpuReader::Zone::Zone(std::unique_ptr<device::Device> device)
    : device_(std::move(device)), odometer_(device_->energy_limits().counter_range_j) {}

void CpuReader::Zone::poll() {
  const device::Reading energy_j = read_energy_j();
  const double now_s = monotonic_s();
  const Maybe<> power_w = (energy_j.value - polled_j_) / (now_s - polled_s_);
  // It is negative where a counter of unknown range has wrapped.
  power_w_ = {.value = power_w >= 0 ? power_w : Maybe<>{}, .fault = energy_j.fault};
  polled_j_ = energy_j.value;
  polled_s_ = now_s;
}

CpuReader::CpuReader(std::unique_ptr<device::Device> package, std::unique_ptr<device::Device> dram,
                     double poll_hz, double timeout_s)
    : package_(std::move(package)),
      dram_(dram ? std::optional(Zone(std::move(dram))) : std::nullopt),
      period_s_(1 / poll_hz),
      worker_(fmt::format("CPU {}", id()), reading_limits(timeout_s + period_s_)) {
  worker_.repeat([this] {
    poll();
    if (!audience_.is_empty() && package_.power_w().value) {
      Json::Members event{{"timestamp_ms", timestamp_ms()}, {"cpu_id", id()}};
      for (auto& member : power()) event.push_back(std::move(member));
      audience_.send(Json::object(event));
    }
    return period_s_;
  });
}

void CpuReader::poll() {
  // Over a moment, a counter that moves in steps shows no power or far too much.
  if (monotonic_s() - polled_s_ < period_s_ / 2) return;
  polled_s_ = monotonic_s();
  package_.poll();
  if (dram_) dram_->poll();
}

Json::Members CpuReader::power() {
  if (!package_.power_w().value && package_.power_w().fault == device::Fault::kNone) {
    std::this_thread::sleep_for(std::chrono::duration<double>(period_s_));
    poll();
  }
  const double cpu_w = required(package_.power_w(), fmt::format("The power of CPU {}", id()));
  return {{"cpu_mw", scaled(cpu_w, 1e3)},
          {"dram_mw", dram_ ? scaled(dram_->power_w().value, 1e3) : Json()}};
}

}  // namespace gputally::service::daemon
