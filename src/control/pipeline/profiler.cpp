#include "control/pipeline/profiler.hpp"

#include <algorithm>
#include <cmath>

#include "base/median.hpp"

namespace gputally::stages {
namespace {

constexpr double kLadderDepth = 0.55;
constexpr double kLadderBend = 1.25;
constexpr std::size_t kLeastRuns = 3;
constexpr double kLeastWaitS = 0.2;
constexpr double kOverrun = 1.2;

/// By activity; missing unless it is an instruction that has run often enough. The median leaves
/// out a last backward that also reduces gradients, and any hiccup.
std::vector<Maybe<>> usual_times_s(std::span<const Stretch> stretches, std::size_t activities) {
  std::vector<std::vector<double>> times_s(activities);
  for (const Stretch& each : stretches) times_s[each.activity].push_back(each.end_s - each.begin_s);
  std::vector<Maybe<>> usual_s(activities);
  for (Activity activity = kFirstInstruction; activity < activities; ++activity) {
    if (times_s[activity].size() >= kLeastRuns)
      usual_s[activity] = median(std::move(times_s[activity]));
  }
  return usual_s;
}

/// What the usual time leaves out must not water down the power either.
std::vector<Stretch> with_overruns_apart(std::span<const Stretch> stretches,
                                         const std::vector<Maybe<>>& usual_s) {
  std::vector<Stretch> parts;
  for (const Stretch& each : stretches) {
    parts.push_back(each);
    const Maybe<> time_s = usual_s[each.activity];
    if (!time_s || each.end_s - each.begin_s <= kOverrun * *time_s) continue;
    const double due_s = each.begin_s + *time_s;
    parts.back().end_s = due_s;
    parts.push_back({.activity = kOverrunning, .begin_s = due_s, .end_s = each.end_s});
  }
  return parts;
}

}  // namespace

std::vector<int> clock_ladder(const std::vector<int>& supported_mhz, int most) {
  if (std::cmp_less_equal(supported_mhz.size(), 2)) return supported_mhz;
  std::vector<int> ladder_mhz;
  for (int rung = 0; rung < most; ++rung) {
    const double drop = kLadderDepth * std::pow(rung / (most - 1.0), kLadderBend);
    const double wanted_mhz = supported_mhz.front() * (1 - drop);
    const int nearest_mhz = std::ranges::min(
        supported_mhz, {}, [&](int clock_mhz) { return std::abs(clock_mhz - wanted_mhz); });
    if (ladder_mhz.empty() || nearest_mhz < ladder_mhz.back()) ladder_mhz.push_back(nearest_mhz);
  }
  return ladder_mhz;
}

StageProfiler::StageProfiler(const std::vector<PipelineStep>& order) {
  for (const PipelineStep& step : order) {
    if (activity_of(step) == kFirstInstruction + kinds_.size())
      kinds_.emplace_back(step.stage, step.instruction);
  }
}

Activity StageProfiler::activity_of(const PipelineStep& step) const {
  const auto found = std::ranges::find(kinds_, std::pair(step.stage, step.instruction));
  return kFirstInstruction + static_cast<std::size_t>(found - kinds_.begin());
}

void StageProfiler::begin_clock(int clock_mhz) {
  is_first_clock_ = clock_mhz_ == 0;
  clock_mhz_ = clock_mhz;
  stretches_.clear();
  open_.reset();
}

void StageProfiler::turn_to(Activity activity, double now_s) {
  if (open_) {
    open_->end_s = now_s;
    stretches_.push_back(*open_);
  }
  open_ = {.activity = activity, .begin_s = now_s};
}

std::optional<PipelineProfile> StageProfiler::costs(std::span<const TickPower> ticks,
                                                    double since_s, double least_s) {
  const std::size_t activities = kFirstInstruction + kinds_.size();
  const auto first_tick = std::ranges::lower_bound(ticks, since_s, {}, &TickPower::begin_s);
  const auto first_run = std::ranges::lower_bound(stretches_, since_s, {}, &Stretch::begin_s);
  const auto usual_s = usual_times_s({first_run, stretches_.end()}, activities);
  const auto powers =
      fit_powers(with_overruns_apart(stretches_, usual_s), {first_tick, ticks.end()}, activities,
                 is_first_clock_ ? Maybe<>() : blocking_power_w_);
  double observed_s = 0;
  for (const ActivityPower& each : powers) observed_s += each.observed_s;
  if (observed_s < least_s) return std::nullopt;

  PipelineProfile result;
  if (is_first_clock_) {
    if (powers[kWaiting].observed_s < kLeastWaitS || !powers[kWaiting].power_w) return std::nullopt;
    blocking_power_w_ = powers[kWaiting].power_w;
    result.blocking_power_w = *blocking_power_w_;
  }
  for (Activity activity = kFirstInstruction; activity < activities; ++activity) {
    if (!usual_s[activity] || !powers[activity].power_w) return std::nullopt;
    const double time_s = *usual_s[activity];
    const auto [stage, instruction] = kinds_[activity - kFirstInstruction];
    result.costs.push_back({.stage = stage,
                            .instruction = instruction,
                            .clock_mhz = clock_mhz_,
                            .time_s = time_s,
                            .energy_j = time_s * *powers[activity].power_w});
  }
  return result;
}

}  // namespace gputally::stages
