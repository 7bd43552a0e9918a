#include "meter/channel.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gputally::meter {
namespace {

using device::Fault;
using device::is_refusal;
using enum Metric;

constexpr std::array kEveryRound{kPower, kAveragePower, kGpuMemoryPower, kGpuUtil, kMemoryUsed};
constexpr std::array kEverySecond{kMemoryUtil,        kMemoryTotal, kPowerLimit,   kGpuTemperature,
                                  kMemoryTemperature, kSmClock,     kMemoryClock,  kEngineActive,
                                  kSmActive,          kSmOccupancy, kTensorActive, kDramActive};
/// A little under a second, so that rounds a second apart read these every time.
constexpr double kSlowStepS = 0.65;
/// What was refused is tried again, since a driver can be reloaded or a GPU set otherwise.
constexpr double kRetryRefusedS = 60;
/// No known counter ticks this rarely.
constexpr double kStaleCounterS = 1.2;
/// Where power can stand in, a counter that has missed three ticks is not waited for.
constexpr double kStalePeriods = 3.5;
constexpr double kLeastStaleS = 0.35;
constexpr double kLatePeriods = 1.05;
/// The ticks of a faster counter are not told apart.
constexpr double kShortestLostS = 0.008;
/// A step this many times off the last reading of power is judged by a new one.
constexpr double kSurprise = 2;
constexpr int kTries = 3;
/// After a failure, the counter rests the longer, the longer ago it last moved.
constexpr double kLeastRestS = 0.001;
constexpr double kRestShare = 0.02;
constexpr double kUrgentPowerStepS = 0.02;
constexpr double kSlowCallS = 0.0005;
/// Utilisation lags behind power, so idle power is the least of the means over this long.
constexpr double kQuietS = 0.5;

/// A passing fault is best met at once: a round later, a tick or a window's edge has gone by.
template <typename Read>
device::Reading with_retries(bool has_hope, const Read& read) {
  device::Reading reading = read();
  for (int tries = 1; has_hope && tries < kTries && reading.fault == Fault::kFailed; ++tries)
    reading = read();
  return reading;
}

}  // namespace

Channel::Channel(std::unique_ptr<device::Device> device, double interval_s,
                 std::function<double()> clock)
    : device_(std::move(device)),
      clock_(std::move(clock)),
      curve_(clock_(), interval_s, device_->energy_limits()),
      counter_changed_s_(curve_.end_s()) {
  for (const Metric metric : kEveryRound) sensors_.push_back({.metric = metric});
  for (const Metric metric : kEverySecond)
    sensors_.push_back({.metric = metric, .every_s = kSlowStepS});
  read_counter(true);
  if (tracker_) curve_.begin_counter(counter_j_);
  read_sensor(sensors_.front());
}

Sample Channel::read_all() {
  // A quick read is worth making anyway, since it shows if the ticks have shifted.
  if (!has_slow_counter() || tracker_->may_have_ticked(clock_())) read_counter(false);
  Sample sample{.monotonic_s = clock_()};
  for (Sensor& sensor : sensors_) {
    if (sample.monotonic_s < sensor.due_s) continue;
    const std::size_t place = index_of(sensor.metric);
    sample.values[place] = latest_.values[place] = read_sensor(sensor);
  }
  if (sample.monotonic_s >= throttle_due_s_) {
    sample.throttle = latest_.throttle = device_->read_throttle();
    throttle_due_s_ = sample.monotonic_s + kSlowStepS;
  }
  give_up_on_stale_counter();

  quiet_since_s_ = sample[kGpuUtil] == 0 ? std::min(quiet_since_s_, sample.monotonic_s) : kNever;
  latest_.monotonic_s = sample.monotonic_s;
  latest_.totals = sample.totals = curve_.totals();
  latest_.totals_monotonic_s = sample.totals_monotonic_s = curve_.end_s();
  return sample;
}

void Channel::read_energy() {
  read_counter(true);
  if (has_stale_counter() && last_energy_read_s_ >= sensors_.front().due_s)
    read_sensor(sensors_.front());
  give_up_on_stale_counter();
}

void Channel::read_counter(bool is_on_time) {
  Call call{.begin_s = clock_()};
  last_energy_read_s_ = call.begin_s;
  if (call.begin_s < counter_due_s_) return;
  const device::Reading reading = with_retries(status_.counter_fault == Fault::kNone,
                                               [this] { return device_->read_energy_j(); });
  call.end_s = clock_();
  counter_read_s_ = call.begin_s;
  const bool is_valid = reading.value >= 0 && std::isfinite(*reading.value);
  status_.counter_fault =
      is_valid || reading.fault != Fault::kNone ? reading.fault : Fault::kFailed;
  status_.was_lost |= reading.fault == Fault::kLost;
  // One refusal from a counter that has worked is more likely a passing fault.
  if (is_refusal(reading.fault) && has_stale_counter())
    counter_due_s_ = call.end_s + (tracker_ || !latest_[kPower] ? kSlowStepS : kRetryRefusedS);
  if (!is_valid) return;

  const double step_j = *reading.value - std::exchange(counter_j_, *reading.value);
  const bool has_changed = step_j != 0;
  if (!tracker_) {
    tracker_.emplace(call);
    return;
  }
  if (has_changed) {
    const double step_w = step_j / (call.end_s - std::exchange(counter_changed_s_, call.end_s));
    const Maybe<> power_w = latest_[kPower];
    if (step_w > power_w * kSurprise || step_w < power_w / kSurprise) read_sensor(sensors_.front());
  }
  if (const Maybe<> period_s = tracker_->period_s();
      period_s > kShortestLostS && counter_read_s_ - counter_changed_s_ > period_s * kLatePeriods)
    curve_.note_missed_tick(*period_s);
  if (const auto tick = tracker_->observe(call, has_changed, is_on_time))
    curve_.add_tick(*tick, counter_j_);
  if (has_stale_counter()) curve_.note_frozen_counter();
}

Maybe<> Channel::read_sensor(Sensor& sensor) {
  const bool was_answering = static_cast<bool>(latest_[sensor.metric]);
  const bool is_early = latest_.monotonic_s == 0;
  const device::Reading reading =
      with_retries(was_answering || is_early, [&] { return device_->read(sensor.metric); });
  const double now_s = clock_();
  // Without a counter, a minute's rest from power would be a minute without energy.
  const bool is_vital = sensor.metric == kPower && has_stale_counter();
  const bool may_rest = is_refusal(reading.fault) && !was_answering && !is_vital;
  sensor.due_s = now_s + (may_rest ? kRetryRefusedS : sensor.every_s);
  status_.was_lost |= reading.fault == Fault::kLost;
  const MetricInfo& info = info_of(sensor.metric);
  if (!(reading.value >= info.least && reading.value <= info.greatest)) return {};
  if (sensor.metric == kPower && !curve_.add_power(now_s, *reading.value)) return {};
  return reading.value;
}

bool Channel::has_stale_counter() const {
  if (!tracker_) return true;
  const Maybe<> period_s = tracker_->period_s();
  const bool can_tell_soon = period_s && latest_[kPower] && status_.counter_fault == Fault::kNone;
  const double patience_s =
      can_tell_soon ? std::clamp(kStalePeriods * *period_s, kLeastStaleS, kStaleCounterS)
                    : kStaleCounterS;
  return counter_read_s_ - counter_changed_s_ > patience_s;
}

void Channel::give_up_on_stale_counter() {
  if (has_stale_counter()) curve_.go_on_without_counter(clock_());
}

double Channel::next_read_s(Demand demand) const {
  const bool is_wanted = demand.wanted_s > curve_.end_s();
  if (has_stale_counter()) return is_wanted ? last_energy_read_s_ + kUrgentPowerStepS : kNever;
  const double due_s = tracker_->next_read_s(is_wanted || demand.is_busy);
  if (status_.counter_fault == Fault::kNone) return due_s;
  const double rest_s = kLeastRestS + (kRestShare * (last_energy_read_s_ - counter_changed_s_));
  return std::max(due_s, last_energy_read_s_ + rest_s);
}

bool Channel::has_slow_counter() const {
  return !has_stale_counter() && tracker_->call_s() > kSlowCallS;
}

bool Channel::is_searching_slowly() const { return has_slow_counter() && tracker_->is_searching(); }

void Channel::take_segments(std::vector<Segment>& segments) {
  const std::size_t first = segments.size();
  curve_.take_segments(segments);
  for (std::size_t i = first; i < segments.size(); ++i) learn_idle_power(segments[i]);
}

void Channel::learn_idle_power(const Segment& segment) {
  if (segment.end_s < quiet_since_s_ || segment.own.unobserved_s > 0) {
    quiet_s_ = quiet_j_ = 0;
    return;
  }
  quiet_s_ += segment.length_s();
  quiet_j_ += segment.own.energy_j;
  if (quiet_s_ < kQuietS) return;
  status_.idle_power_w = least(status_.idle_power_w, quiet_j_ / quiet_s_);
  quiet_s_ = quiet_j_ = 0;
}

ChannelStatus Channel::status() const {
  ChannelStatus status = status_;
  status.counter = curve_.health();
  status.counter_period_s = tracker_ ? tracker_->period_s() : Maybe<>{};
  status.totals = curve_.totals();
  status.covered_s = curve_.end_s();
  return status;
}

}  // namespace gputally::meter
