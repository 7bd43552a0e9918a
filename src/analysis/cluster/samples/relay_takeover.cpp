// What is done with legs where the track is.

#include <algorithm>
#include <utility>

#include "analysis/cluster/samples/relay.hpp"
#include "analysis/cluster/samples/steps.hpp"

namespace gputally::samples {
namespace {

void add_run_up(Track& track, std::size_t& region, const KeptRows& run_up) {
  run_up.for_each([&](const Rows& rows, std::size_t its_region) {
    if (std::exchange(region, its_region) != its_region) track.end_series();
    track.add(rows);
  });
}

}  // namespace

void Leg::renumber(std::span<const OwnerId> owners) {
  const auto renumber_all = [&](auto&& owned) {
    for (auto& each : owned) each.owner = owners[each.owner];
  };
  renumber_all(run_up.runs);
  if (!start) return;
  for (Bearing* bearing : {&*start, &end}) {
    renumber_all(bearing->window.runs);
    renumber_all(bearing->open.pieces());
  }
  for (Series& series : ended) renumber_all(series.pieces());
  heading.owner = owners[heading.owner];
}

std::optional<Outline> Leg::outline() const {
  if (!start || start->window.runs.empty()) return std::nullopt;
  return Outline{.first = run_up.runs.back(),
                 .first_ms = start->window.times_ms.front(),
                 .first_power_limit_w = start->power_limit_w,
                 .rows = ended.empty() ? std::optional(tally.rows) : std::nullopt,
                 .heading = heading};
}

std::optional<Cue> Relay::forecast(Heading& heading, const Outline& leg) {
  const Heading before = std::exchange(heading, leg.heading);
  Cue cue = before.cue;
  Cue& next = heading.cue;
  // The first limit that is known stays.
  if (cue.power_limit_w != 0 || leg.first_power_limit_w != 0)
    next.power_limit_w = cue.power_limit_w;

  const std::int64_t step_ms = leg.first_ms - before.last_ms;
  const bool leaves_room = (leg.first.owner != before.owner || leg.first.input != before.input) &&
                           before.is_long && step_ms > kStepsInGap * cue.series.step_ms_;
  if (cue.rows_in_window == 0 || step_ms < 0 || leg.first.region != before.region || leaves_room) {
    if (cue.power_limit_w == leg.first_power_limit_w) return std::nullopt;
    return Cue{.power_limit_w = cue.power_limit_w};
  }

  // One sample may lie on both sides of the cut.
  if (step_ms == 0) --cue.rows_in_window;
  if (leg.rows) {
    const std::size_t rows = cue.rows_in_window + *leg.rows + next.rows_in_window;
    next.rows_in_window = ((rows - 1) % Window::kRows) + 1;
    heading.is_long |= before.is_long || std::cmp_greater_equal(rows, kRowsInSeries);
    for (const auto trace : Series::kTraces) {
      if (!(next.series.*trace).last) next.series.*trace = cue.series.*trace;
    }
    if (!next.series.last_effort_) next.series.last_effort_ = cue.series.last_effort_;
    if (next.series.step_ms_ == 0) next.series.step_ms_ = cue.series.step_ms_;
  }
  // A window that holds only that sample is, for the leg, one that begins after a full one.
  if (cue.rows_in_window == 0) cue.rows_in_window = Window::kRows;
  return cue;
}

/// Whether the track might give up on the way, which only its own counts can tell.
bool Relay::may_splinter(const Track& track, const Track& trial, const Leg& leg) {
  if (track.tally_.has_given_up || leg.tally.has_given_up) return true;
  const auto ended = std::ssize(track.ended_) + std::ssize(trial.ended_);
  if (ended == 0 && track.tally_.rows == 0) return false;
  const bool has_gone_back =
      track.tally_.has_gone_back || trial.tally_.has_gone_back || leg.tally.has_gone_back;
  return has_gone_back && std::cmp_greater_equal(ended + std::ssize(leg.ended), kSeriesToJudge) &&
         track.tally_.rows - (kRowsInSeries * ended) + leg.tally.least_spare_rows < 0;
}

bool Relay::fits(const Track& track, std::size_t region, const Leg& leg, Telemetry& waste) {
  if (!leg.start) return true;
  Trial trial(track, waste);
  add_run_up(trial.track, region, leg.run_up);
  if (bearing_of(trial.track, resumed(trial.track.open_, leg.settled_ms)) != *leg.start)
    return false;
  // No step may have reached back into pieces that the leg did not know.
  const Series& continued = leg.ended.empty() ? leg.end.open : leg.ended.front();
  const Series& open = leg.start->open;
  return (open.empty() || continued.pieces_.front() == open.pieces_.front()) &&
         !may_splinter(track, trial.track, leg);
}

/// `later` was resumed from `series`: after its unknown past come the last pieces of that.
void Relay::splice(Series& series, Series later, std::size_t shared_pieces) {
  auto piece = later.pieces_.begin() + 1;
  for (Piece& shared : std::span(series.pieces_).last(shared_pieces)) {
    shared.end_ms = piece->end_ms;
    shared.cover(piece->sampled_from_ms, piece->sampled_to_ms);
    shared.usage.append(piece->usage);
    ++piece;
  }
  series.pieces_.insert(series.pieces_.end(), piece, later.pieces_.end());
  for (const auto trace : Series::kTraces) {
    Trace& whole = later.*trace;
    whole.gaps += (series.*trace).gaps;
    if ((series.*trace).first) whole.first = (series.*trace).first;
  }
  later.pieces_ = std::move(series.pieces_);
  series = std::move(later);
}

void Relay::take_over(Track& track, std::size_t& region, Leg leg) {
  add_run_up(track, region, leg.run_up);
  if (!leg.start) return;
  if (const Series& open = leg.start->open; !open.empty()) {
    Series& continued = leg.ended.empty() ? leg.end.open : leg.ended.front();
    splice(track.open_, std::move(continued), open.pieces_.size() - 1);
    continued = std::move(track.open_);
  }
  for (Series& series : leg.ended) track.ended_.emplace_back(std::move(series)).shrink();
  track.open_ = std::move(leg.end.open);
  track.window_.clear();
  leg.end.window.for_each([&](const Rows& rows, std::size_t) { track.window_.append(rows); });
  track.input_ = leg.end.input;
  track.context_.power_limit_w = leg.end.power_limit_w;
  track.context_.is_in_bursts |= leg.is_in_bursts;
  track.repeats_.readings += leg.repeats.readings;
  track.repeats_.with_other_values += leg.repeats.with_other_values;
  track.tally_.rows += leg.tally.rows;
  track.tally_.has_gone_back |= leg.tally.has_gone_back;
  region = leg.heading.region;
}

}  // namespace gputally::samples
