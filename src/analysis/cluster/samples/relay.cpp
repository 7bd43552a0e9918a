// Running a leg.

#include "analysis/cluster/samples/relay.hpp"

#include <algorithm>
#include <utility>

namespace gputally::samples {
namespace {

/// Two windows of samples that come a reading to a row. A run-up ends here, ready or not.
constexpr std::size_t kMostRunUpRows = 4 * Window::kRows * kMetricCount;

/// Stands for all the pieces before those that a leg knows.
Piece unknown_past(std::int64_t end_ms) {
  return {.begin_ms = INT64_MIN, .end_ms = end_ms, .limit_ms = end_ms};
}

}  // namespace

Relay::Trial::Trial(const Track& original, Telemetry& waste)
    : device{.is_node = original.context_.device.is_node,
             .has_times = original.context_.device.has_times,
             .is_dated = original.context_.device.is_dated},
      track({.telemetry = waste,
             .device = device,
             .since_ms = original.context_.since_ms,
             .until_ms = original.context_.until_ms,
             .node_edges = original.context_.node_edges,
             .owner_edges = original.context_.owner_edges,
             .thresholds = original.context_.thresholds,
             .calendar = original.context_.calendar,
             .power_limit_w = original.context_.power_limit_w}) {
  track.window_ = original.window_;
  track.input_ = original.input_;
  if (!original.open_.empty()) track.open_ = resumed(original.open_, original.open_.last_ms());
}

/// The series with nothing summed up, and with its pieces from that time on.
Series Relay::resumed(const Series& series, std::int64_t from_ms) {
  Series rest;
  if (series.empty()) return rest;
  auto piece = std::prev(series.pieces_.end());
  while (piece != series.pieces_.begin() && std::prev(piece)->end_ms > from_ms) --piece;
  rest.pieces_.push_back(unknown_past(std::max(piece->begin_ms, from_ms)));
  for (; piece != series.pieces_.end(); ++piece) {
    rest.pieces_.push_back({.begin_ms = std::max(piece->begin_ms, from_ms),
                            .end_ms = piece->end_ms,
                            .limit_ms = piece->limit_ms,
                            .owner = piece->owner,
                            .counts = piece->counts});
  }
  for (const auto trace : Series::kTraces) {
    const Trace& known = series.*trace;
    rest.*trace = {.last = known.last, .longest_step_ms = known.longest_step_ms};
  }
  rest.step_ms_ = series.step_ms_;
  rest.last_effort_ = series.last_effort_;
  return rest;
}

Bearing Relay::bearing_of(const Track& track, Series open) {
  return {.window = KeptRows::of(track.window_),
          .open = std::move(open),
          .input = track.input_,
          .power_limit_w = track.context_.power_limit_w};
}

Heading Relay::heading_of(const Track& track, std::size_t region, Telemetry& waste) {
  const Window& window = track.window_;
  Trial trial(track, waste);
  if (!window.empty()) trial.track.add_window();
  const double power_limit_w = trial.track.context_.power_limit_w;
  if (trial.track.open_.empty()) return {.cue = {.power_limit_w = power_limit_w}, .region = region};
  const Piece& last = trial.track.open_.pieces_.back();
  Series series = resumed(trial.track.open_, INT64_MAX);
  series.pieces_.clear();
  return {.cue = {.rows_in_window = window.empty() ? Window::kRows : window.size(),
                  .power_limit_w = power_limit_w,
                  .series = std::move(series)},
          .last_ms = last.end_ms,
          .owner = last.owner,
          .input = track.input_,
          .region = region,
          .is_long = !track.open_.empty() || std::cmp_greater_equal(window.size(), kRowsInSeries)};
}

Relay::Relay(Track& track, const std::optional<Cue>& cue, Telemetry& waste)
    : track_(track), waste_(waste), continues_series_(cue && cue->rows_in_window > 0) {
  Track& trial = trial_.emplace(track, waste).track;
  if (!cue) return;
  trial.context_.power_limit_w = cue->power_limit_w;
  if (!continues_series_) return;
  trial.open_ = cue->series;
  room_ = Window::kRows - cue->rows_in_window;
}

/// Two rows without a reading do all that any more can, so a GPU that is away takes no room.
bool Relay::changes_nothing(const Rows& rows) {
  const KeptRows& kept = leg_.run_up;
  const bool follows_on = !kept.runs.empty() && kept.runs.back().input == rows.input &&
                          kept.runs.back().owner == rows.owner &&
                          kept.times_ms.back() < rows.times_ms[0];
  empty_rows_ = rows.skips_empty_rows && rows.is_empty(0) && follows_on ? empty_rows_ + 1 : 0;
  return empty_rows_ > 2;
}

/// Ends the first window where the track's will be full, so that the next is the same in both.
void Relay::end_short_window(const Rows& rows) {
  Track& trial = trial_->track;
  const Window& window = trial.window_;
  if (room_ != window.size() || trial.may_leave_room(rows)) return;
  if (trial.are_newcomers(rows) && rows.skips_empty_rows && rows.is_empty(0)) return;
  if (!window.empty() && rows.times_ms[0] <= window.times_ms().back()) return;
  if (!window.empty()) trial.add_window();
  room_.reset();
  rows_before_warming_ = trial.tally_.rows;
  leg_.settled_ms = rows.times_ms[0];
}

Rows Relay::run_up(Rows rows, std::size_t region) {
  for (; rows.count > 0 && trial_; rows = rows.after(1)) {
    Track& trial = trial_->track;
    KeptRows& kept = leg_.run_up;
    if (kept.runs.empty()) {
      if (continues_series_) trial.open_.pieces_ = {unknown_past(rows.times_ms[0])};
    } else if (kept.runs.back().region != region) {
      trial.end_series();
      empty_rows_ = 0;
    }
    if (changes_nothing(rows)) continue;
    if (trial.ended_.empty()) end_short_window(rows);
    kept.add(rows.first(1), region);
    trial.add(rows.first(1));

    const bool is_fresh = !continues_series_ || !trial.ended_.empty();
    const bool is_warm = !room_ && trial.tally_.rows > rows_before_warming_;
    if (((is_fresh || is_warm) && !trial.window_.empty()) || kept.times_ms.size() == kMostRunUpRows)
      start();
  }
  return rows;
}

void Relay::start() {
  Track& trial = trial_->track;
  if (!trial.ended_.empty()) leg_.settled_ms = INT64_MIN;
  track_.open_ = resumed(trial.open_, leg_.settled_ms);
  track_.window_ = std::move(trial.window_);
  track_.input_ = trial.input_;
  track_.context_.power_limit_w = trial.context_.power_limit_w;
  leg_.start = bearing_of(track_, track_.open_);
  trial_.reset();
}

Leg Relay::finish(std::size_t region) && {
  if (trial_) return std::move(leg_);
  leg_.heading = heading_of(track_, region, waste_);
  leg_.ended = std::move(track_.ended_);
  leg_.end = bearing_of(track_, std::move(track_.open_));
  leg_.repeats = track_.repeats_;
  leg_.tally = track_.tally_;
  leg_.is_in_bursts = track_.context_.is_in_bursts;
  return std::move(leg_);
}

}  // namespace gputally::samples
