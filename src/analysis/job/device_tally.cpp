#include "analysis/job/device_tally.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace gputally::job {
namespace {

using enum Metric;

constexpr double kStepsInGap = 5;
/// On a busy machine, a round can be this late without any fault.
constexpr double kShortestGapS = 2;

double seconds_of(std::int64_t length_ms) { return static_cast<double>(length_ms) / 1000; }

}  // namespace

DeviceTally::DeviceTally(double interval_s, double share)
    : longest_hold_s_(std::max(kStepsInGap * interval_s, kShortestGapS)),
      share_(share),
      bucket_s_(interval_s) {}

void DeviceTally::add(const Reading& reading, const Thresholds& thresholds) {
  hold_until(reading.time_s);
  for (std::size_t metric = 0; metric < kMetricCount; ++metric)
    held_.values[metric] = reading.values[metric].or_else(held_.values[metric]);
  for (const Metric metric : {kGpuUtil, kPower, kMemoryUsed})
    held_.values[index_of(metric)] = reading[metric];
  if (reading.brakes) held_.brakes = reading.brakes;
  activity_ = activity(thresholds);

  peaks_.peak_memory_mib = greatest(peaks_.peak_memory_mib, reading[kMemoryUsed]);
  peaks_.peak_power_w = greatest(peaks_.peak_power_w, reading[kPower]);
  peaks_.peak_temperature_c = greatest(peaks_.peak_temperature_c, reading[kGpuTemperature]);
}

Maybe<> DeviceTally::util_pct() const { return held_[kGpuUtil].or_else(held_[kEngineActive]); }

Activity DeviceTally::activity(const Thresholds& thresholds) const {
  if (!util_pct()) return Activity::kUnknown;
  if (util_pct() < thresholds.active_util_pct || util_pct() == 0.0) return Activity::kIdle;
  const bool does_little =
      held_[kSmActive] ? held_[kSmActive] < thresholds.stalled_sm_pct
                       : held_[kPower] < held_[kPowerLimit] * thresholds.stalled_power_share;
  return does_little && util_pct() >= thresholds.stalled_util_pct ? Activity::kStalled
                                                                  : Activity::kWorking;
}

void DeviceTally::hold_until(double time_s) {
  const double from_s = held_.time_s;
  const double length_s = time_s - from_s;
  if (length_s <= 0) return;
  held_.time_s = time_s;
  if (length_s > longest_hold_s_) return;

  hold_activity(from_s, time_s);
  draw(from_s, time_s);
  util_pct_.add(util_pct(), length_s);
  if (is_active(activity_)) active_util_pct_.add(util_pct(), length_s);
  sm_active_pct_.add(held_[kSmActive], length_s);
  for (std::size_t brake = 0; held_.brakes && brake < kBrakeCount; ++brake) {
    const bool is_braked = (*held_.brakes)[brake] && activity_ != Activity::kIdle;
    peaks_.braked_s[brake] = peaks_.braked_s[brake].value_or(0) + (is_braked ? length_s : 0);
  }
}

void DeviceTally::hold_activity(double from_s, double to_s) {
  if (activity_ == Activity::kUnknown) return;
  const Phases::Phase before = usage_.phases.last();
  if (is_active(activity_) && !before.is_active && usage_.active_s() > 0)
    longest_pause_s_ = std::max(longest_pause_s_, seconds_of(before.length_ms));
  // Rounding the edges rather than the lengths keeps their sum right.
  usage_.hold(activity_, std::llround(to_s * 1000) - std::llround(from_s * 1000));
}

void DeviceTally::draw(double from_s, double to_s) {
  while (to_s >= bucket_s_ * kMostMoments) {
    std::vector<Bucket> halved((buckets_.size() + 1) / 2);
    for (std::size_t at = 0; at < buckets_.size(); ++at) {
      for (const auto mean : {&Bucket::power_w, &Bucket::util_pct, &Bucket::memory_mib})
        (halved[at / 2].*mean).add((buckets_[at].*mean).value(), (buckets_[at].*mean).weight);
    }
    buckets_ = std::move(halved);
    bucket_s_ *= 2;
  }
  buckets_.resize(static_cast<std::size_t>(std::ceil(to_s / bucket_s_)));
  for (auto at = static_cast<std::size_t>(from_s / bucket_s_); at < buckets_.size(); ++at) {
    const double begin_s = static_cast<double>(at) * bucket_s_;
    const double length_s = std::min(to_s, begin_s + bucket_s_) - std::max(from_s, begin_s);
    buckets_[at].power_w.add(held_[kPower] * share_, length_s);
    buckets_[at].util_pct.add(util_pct(), length_s);
    buckets_[at].memory_mib.add(held_[kMemoryUsed], length_s);
  }
}

TimeSplit DeviceTally::split() const {
  const Phases::Phase first = usage_.phases.first();
  const Phases::Phase last = usage_.phases.last();
  const std::int64_t start_ms = first.is_active ? 0 : first.length_ms;
  const std::int64_t tail_ms = last.is_active || usage_.active_s() == 0 ? 0 : last.length_ms;
  const Spread idle = usage_.phases.lengths(false);
  return {.working_s = usage_.seconds(Activity::kWorking),
          .stalled_s = usage_.seconds(Activity::kStalled),
          .longest_stall_s = usage_.stalls.longest_s(),
          .idle_start_s = seconds_of(start_ms),
          .paused_s = seconds_of(idle.sum - start_ms - tail_ms),
          .pauses = idle.count - (start_ms > 0 ? 1 : 0) - (tail_ms > 0 ? 1 : 0),
          .longest_pause_s = longest_pause_s_,
          .idle_tail_s = seconds_of(tail_ms)};
}

Behaviour DeviceTally::finish(double begin_unix_s, double elapsed_s) {
  hold_until(elapsed_s);
  Behaviour behaviour = peaks_;
  behaviour.split = split();
  behaviour.mean_util_pct = util_pct_.value();
  behaviour.active_util_pct = active_util_pct_.value();
  behaviour.mean_sm_active_pct = sm_active_pct_.value();
  behaviour.memory_total_mib = held_[kMemoryTotal];
  behaviour.power_limit_w = held_[kPowerLimit];
  for (const Bucket& bucket : buckets_) {
    const double begin_s = static_cast<double>(behaviour.timeline.size()) * bucket_s_;
    behaviour.timeline.push_back({.unix_s = begin_unix_s + begin_s,
                                  .span_s = std::min(bucket_s_, elapsed_s - begin_s),
                                  .power_w = bucket.power_w.value(),
                                  .util_pct = bucket.util_pct.value(),
                                  .memory_mib = bucket.memory_mib.value()});
  }
  return behaviour;
}

std::vector<Moment> coarsened(const std::vector<Moment>& timeline, std::size_t most) {
  const std::size_t stride = (timeline.size() + most - 1) / most;
  std::vector<Moment> coarse;
  for (std::size_t first = 0; first < timeline.size(); first += stride) {
    const auto group =
        std::span(timeline).subspan(first, std::min(stride, timeline.size() - first));
    Moment& merged = coarse.emplace_back(Moment{.unix_s = group.front().unix_s});
    for (const Moment& moment : group) merged.span_s += moment.span_s;
    for (const auto figure : {&Moment::power_w, &Moment::util_pct, &Moment::memory_mib}) {
      TimeMean mean;
      for (const Moment& moment : group) mean.add(moment.*figure, moment.span_s);
      merged.*figure = mean.value();
    }
  }
  return coarse;
}

}  // namespace gputally::job
