// A replay's times: who held the device, and what it did. Its sums are in replay_sums.cpp.

#include "history/usage/replay.hpp"

#include <algorithm>
#include <utility>

#include "analysis/cluster/samples/steps.hpp"
#include "model/gpu_specs.hpp"

namespace gputally::history {
namespace {

using samples::kFiveMinutesMs;

constexpr std::size_t kFiveMinutesInDay = kDayMs / kFiveMinutesMs;

/// A metric's totals for each five minutes of a day, without what is known to have been idle.
std::vector<Totals> busy_totals(const Day& day, Metric metric) {
  std::vector<Totals> totals(kFiveMinutesInDay);
  for (const Cell& cell : day.channels[index_of(metric)].cells) {
    if (cell.tag == state::of(Activity::kIdle)) continue;
    totals[(cell.first_ms - (day.number * kDayMs)) / kFiveMinutesMs].merge(
        {.count = cell.count, .sum = cell.sum});
  }
  return totals;
}

}  // namespace

Replay::Replay(samples::SeriesContext context, ReplayTotals& totals,
               std::function<OwnerId(std::int64_t)> owner_of)
    : context_(context), totals_(totals), owner_of_(std::move(owner_of)) {
  if (const GpuSpec* spec = find_gpu_spec(context_.device.model))
    context_.power_limit_w = spec->power_w;
}

void Replay::add(Day day) {
  for (std::size_t channel = 0; channel < kChannelCount; ++channel)
    judge_loose_readings(day.channels[channel].spans, channel);
  place_owners(day);
  find_runs(day);
  settle_doubts(day);
  for (const Run& run : runs_) {
    series_.hold({.time_ms = run.begin_ms, .activity = static_cast<Activity>(run.state)},
                 run.end_ms, context_);
  }
  add_energy(day);

  std::int64_t counted = 0;
  for (std::size_t channel = 0; channel < kChannelCount; ++channel) {
    counted = 0;
    for (const Cell& cell : day.channels[channel].cells) counted += add_readings(cell, channel);
    if (channel < kMetricCount) add_bins(day.channels[channel], channel, counted);
    const std::vector<Span>& spans = day.channels[channel].spans;
    if (!spans.empty()) trails_[channel].last = spans.back().last;
  }
  // The last channel is that of the samples.
  if (counted == 0) return;
  context_.device.shows_stalls |= day.shows_stalls;
  context_.telemetry.counter_resets += day.counter_resets;
  const std::int64_t longest_ms = trails_[kSampleChannel].last.value_or(SpanEnd{}).longest_step_ms;
  const std::int64_t step_ms = day.step_ms > 0 ? day.step_ms : longest_ms / samples::kStepsInGap;
  if (step_ms > 0) steps_ms_.push_back(step_ms);
}

void Replay::finish() {
  context_.device.stretches = series_.stretches();
  const auto was_seen = [&](std::size_t channel) { return trails_[channel].last.has_value(); };
  const std::span<const std::size_t> channels =
      std::ranges::any_of(kActivityChannels, was_seen)
          ? std::span<const std::size_t>(kActivityChannels)
          : kEnergyChannels;
  if (const auto best = std::ranges::find_if(channels, was_seen); best != channels.end())
    context_.telemetry.gaps += trails_[*best].gaps;
  if (steps_ms_.empty()) return;
  std::ranges::sort(steps_ms_);
  context_.device.interval_s = static_cast<double>(steps_ms_[steps_ms_.size() / 2]) / 1000;
}

/// Readings that came a few at a time go by their own pace if they are many, and else by that of
/// the spans beside them.
void Replay::judge_loose_readings(std::vector<Span>& spans, std::size_t channel) const {
  const auto is_loose = [](const Span& span) { return span.last.longest_step_ms == 0; };
  std::optional<SpanEnd> before = trails_[channel].last;
  std::vector<std::int64_t> times_ms;
  for (auto span = spans.begin(); span != spans.end(); before = std::prev(span)->last) {
    if (!is_loose(*span)) {
      ++span;
      continue;
    }
    const auto first = span;
    times_ms.assign(before ? 1 : 0, before.value_or(SpanEnd{}).time_ms);
    for (; span != spans.end() && is_loose(*span) && times_ms.size() < samples::Window::kRows;
         ++span)
      times_ms.push_back(span->first.time_ms);
    std::int64_t longest_ms = std::max(before.value_or(SpanEnd{}).longest_step_ms,
                                       span == spans.end() ? 0 : span->first.longest_step_ms);
    if (longest_ms == 0 || times_ms.size() > samples::kStepsToJudge)
      longest_ms = samples::kStepsInGap * samples::pace_of(times_ms).usual_step_ms;
    for (Span& loose : std::span(first, span))
      loose.first.longest_step_ms = loose.last.longest_step_ms = longest_ms;
  }
}

/// Makes the day's pieces. Where imports name different owners for one time, a name beats none.
void Replay::place_owners(const Day& day) {
  OwnerId owner = series_.empty() ? kNoOwner : series_.pieces().back().owner;
  std::span<const Change> xids = day.channels[index_of(Metric::kXid)].changes;
  const auto note_xids_before = [&](std::int64_t time_ms) {
    for (; !xids.empty() && xids.front().time_ms < time_ms; xids = xids.subspan(1)) {
      series_.reach(xids.front().time_ms, owner, context_);
      series_.note_xid({.time_ms = xids.front().time_ms, .value = xids.front().value}, context_);
    }
  };
  std::int64_t named_until_ms = INT64_MIN;
  std::int64_t last_ms = INT64_MIN;
  for (const Cell& cell : day.owners) {
    note_xids_before(cell.first_ms);
    const OwnerId told = owner_of_(cell.tag);
    if (cell.first_ms > named_until_ms) {
      owner = told;
    } else if (told != kNoOwner && told != owner) {
      owner = kSeveralOwners;
    }
    if (told != kNoOwner) named_until_ms = std::max(named_until_ms, cell.last_ms);
    last_ms = std::max(last_ms, cell.last_ms);
    series_.reach(cell.first_ms, owner, context_);
  }
  note_xids_before(last_ms + 1);
  series_.reach(last_ms, owner, context_);
}

std::vector<Replay::Seam> Replay::seams_of(const Day& day, std::size_t channel) {
  std::vector<Seam> seams;
  std::optional<SpanEnd> from = trails_[channel].last;
  for (const Span& span : day.channels[channel].spans) {
    const SpanEnd& to = span.first;
    if (from && from->state != state::kNone && to.state != state::kNone) {
      const std::int64_t step_ms = to.time_ms - from->time_ms;
      if (span.gap_ms != Span::kAnyStep && span.gap_ms != step_ms &&
          step_ms <= std::max(from->longest_step_ms, to.longest_step_ms)) {
        if (step_ms > 0) seams.push_back({.from = *from, .to = to});
      } else if (pieces_over(to.time_ms, to.time_ms).front().counts) {
        ++trails_[channel].gaps;
      }
    }
    from = span.last;
  }
  return seams;
}

std::vector<Replay::Run> Replay::runs_of(const Day& day, std::size_t channel) {
  std::vector<Run> runs;
  for (const auto& [from, to] : seams_of(day, channel))
    runs.push_back({.begin_ms = from.time_ms, .end_ms = to.time_ms, .state = from.state});
  std::span<const Change> changes = day.channels[channel].changes;
  for (const Span& span : day.channels[channel].spans) {
    while (!changes.empty() && changes.front().time_ms <= span.last.time_ms) {
      const Change change = changes.front();
      changes = changes.subspan(1);
      const std::int64_t end_ms =
          std::min(span.last.time_ms, changes.empty() ? INT64_MAX : changes.front().time_ms);
      if (change.value != state::kNone)
        runs.push_back({.begin_ms = change.time_ms, .end_ms = end_ms, .state = change.value});
    }
  }
  std::ranges::stable_sort(runs, {}, &Run::begin_ms);
  return runs;
}

/// Utilisation tells them, and the graphics engine's activity where there is none.
void Replay::find_runs(const Day& day) {
  const std::vector<Run> by_util = runs_of(day, index_of(Metric::kGpuUtil));
  const std::vector<Run> by_engine = runs_of(day, index_of(Metric::kEngineActive));
  runs_.clear();
  const auto keep = [&](Run run, std::int64_t until_ms) {
    run.begin_ms = std::max(run.begin_ms, held_until_ms_);
    run.end_ms = std::min(run.end_ms, until_ms);
    if (run.begin_ms >= run.end_ms) return;
    runs_.push_back(run);
    held_until_ms_ = run.end_ms;
  };
  auto engine = by_engine.begin();
  const auto fill_until = [&](std::int64_t time_ms) {
    for (; engine != by_engine.end() && engine->end_ms <= time_ms; ++engine) keep(*engine, time_ms);
    if (engine != by_engine.end()) keep(*engine, time_ms);
  };
  for (const Run& run : by_util) {
    fill_until(run.begin_ms);
    keep(run, INT64_MAX);
  }
  fill_until(INT64_MAX);
}

/// A busy GPU was stalled where the mean of its SM activity, or else of its power, was too low.
void Replay::settle_doubts(const Day& day) {
  for (const Cell& cell : day.channels[index_of(Metric::kPowerLimit)].cells) {
    if (context_.power_limit_w == 0)
      context_.power_limit_w = static_cast<double>(cell.highest) / kFixedPerUnit;
  }
  const std::vector<Totals> sm = busy_totals(day, Metric::kSmActive);
  const std::vector<Totals> power = busy_totals(day, Metric::kPower);
  const auto has = [&](Metric metric) { return !day.channels[index_of(metric)].spans.empty(); };
  const bool can_tell =
      has(Metric::kSmActive) || (has(Metric::kPower) && context_.power_limit_w > 0);
  context_.device.shows_stalls |= can_tell && !runs_.empty();
  const auto is_stalled = [&](std::int64_t time_ms) {
    const auto at = std::max<std::int64_t>(0, time_ms - (day.number * kDayMs)) / kFiveMinutesMs;
    const Thresholds& thresholds = context_.thresholds;
    return sm[at].count > 0
               ? sm[at].mean() < thresholds.stalled_sm_pct
               : power[at].mean() < thresholds.stalled_power_share * context_.power_limit_w;
  };

  has_late_stalls_ = false;
  for (Run run : std::exchange(runs_, {})) {
    while (run.state == state::kDoubtful && run.begin_ms < run.end_ms) {
      const std::int64_t end_ms = std::min(
          run.end_ms, (samples::steps_in(run.begin_ms, kFiveMinutesMs) + 1) * kFiveMinutesMs);
      const Activity activity = is_stalled(run.begin_ms) ? Activity::kStalled : Activity::kWorking;
      has_late_stalls_ |= activity == Activity::kStalled;
      totals_.has_matched_metrics |= can_tell;
      runs_.push_back({.begin_ms = run.begin_ms, .end_ms = end_ms, .state = state::of(activity)});
      run.begin_ms = end_ms;
    }
    if (run.state != state::kDoubtful) runs_.push_back(run);
  }
}

std::span<samples::Piece> Replay::pieces_over(std::int64_t first_ms, std::int64_t last_ms) {
  const std::span<samples::Piece> pieces = series_.pieces();
  const auto after = [&](std::int64_t time_ms) {
    return std::ranges::upper_bound(pieces.subspan(1), time_ms, {}, &samples::Piece::begin_ms);
  };
  return {std::prev(after(first_ms)), after(last_ms)};
}

}  // namespace gputally::history
