#include "history/usage/recorder.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "analysis/cluster/samples/steps.hpp"
#include "model/fresh_start.hpp"

namespace gputally::history {
namespace {

using samples::Column;
using samples::JudgedWindow;
using samples::kFiveMinutesMs;
using samples::kStepsInGap;
using samples::kStepsToJudge;

/// Of a metric that is kept for no job.
constexpr std::int64_t kLongCellMs = 12 * kFiveMinutesMs;
/// Until a channel has this many, even one missing reading ends a span, so that it can be filled
/// in.
constexpr std::size_t kFewSpans = 64;
/// Memory that jumps by a quarter, and by this much, hints at the edge of a job not yet imported.
constexpr Fixed kLeastMemoryJump = 256 * static_cast<Fixed>(kFixedPerUnit);
constexpr int kMostJumpsInFiveMinutes = 6;

bool tells_activity(std::size_t channel) {
  return std::ranges::count(kActivityChannels, channel) > 0;
}
bool tells_energy(std::size_t channel) { return std::ranges::count(kEnergyChannels, channel) > 0; }

bool is_source(Column column, const JudgedWindow::Source& source) {
  return !source.column.empty() && column.data() == source.column.data();
}

/// The state that a metric's reading tells, or under which its energy counts.
std::int64_t told_state(const JudgedWindow& judged, Column column, std::size_t row) {
  const Activity activity = judged.activity[row];
  if (is_source(column, judged.power)) return state::of(activity);
  if (!is_source(column, judged.util)) return state::kNone;
  const bool is_doubtful = activity == Activity::kWorking && column[row] >= judged.doubtful_util;
  return is_doubtful ? state::kDoubtful : state::of(activity);
}

std::int64_t cell_ms_of(std::size_t metric) {
  return metric < kJobMetricCount ? kFiveMinutesMs : kLongCellMs;
}

/// False if that reading cannot be among those that the channel was made of.
bool may_hold(const Channel& channel, std::int64_t time_ms, Fixed value, std::int64_t cell_ms) {
  if (!std::ranges::binary_search(channel.bins, Bin::number_of(value), {}, &Bin::number))
    return false;
  const std::int64_t from_ms = samples::steps_in(time_ms, cell_ms) * cell_ms;
  for (auto cell = std::ranges::lower_bound(channel.cells, from_ms, {}, &Cell::first_ms);
       cell != channel.cells.end() && cell->first_ms <= time_ms; ++cell) {
    const std::int64_t lowest = cell->sum - (cell->highest * (cell->count - 1));
    if (time_ms <= cell->last_ms && value <= cell->highest && value >= lowest) return true;
  }
  return false;
}

void add_to_cell(CellFiller& filler, std::vector<Cell>& cells, const JudgedWindow& judged,
                 std::size_t row, std::size_t metric, Fixed value) {
  const Column util = judged.util.column;
  const bool is_of_jobs = metric < kJobMetricCount;
  std::int64_t tag = state::kNone;
  if (is_of_jobs && util.empty()) tag = state::kUnknown;
  if (is_of_jobs && !util.empty() && util[row] >= 0) tag = state::of(judged.activity[row]);
  Cell& cell = filler.at(cells, judged.window.times_ms()[row], tag, cell_ms_of(metric));
  ++cell.count;
  cell.sum += value;
  cell.highest = std::max<std::int64_t>(cell.highest, value);
  const bool may_be_active = tag != state::kNone && tag != state::of(Activity::kIdle);
  if (metric < UsageSummary::kSpreadMetricCount && may_be_active)
    cell.sum_of_squares += Int128{value} * value;
}

}  // namespace

void Recorder::open(Day known) {
  day_ = Day{.number = known.number};
  known_ = std::move(known);
  edges_.clear();
  begin_cells();
}

void Recorder::add_edges(const samples::Edges& edges) {
  for (const std::int64_t edge_ms : edges) {
    const auto next = std::ranges::lower_bound(edges_, edge_ms);
    if (is_at(day_of(edge_ms)) && (next == edges_.end() || *next != edge_ms))
      edges_.insert(next, edge_ms);
  }
}

void Recorder::begin_cells() {
  for (Cursor& cursor : cursors_) {
    cursor.may_extend = false;
    cursor.cells = cursor.energy = CellFiller(&edges_);
  }
  ++epoch_;
}

bool Recorder::has_much() const {
  constexpr std::size_t kCellsInFourHours = 48;
  return day_ && day_->owners.size() >= kCellsInFourHours;
}

std::optional<Day> Recorder::take() {
  if (!std::exchange(is_changed_, false)) return std::nullopt;
  begin_cells();
  return std::exchange(day_, Day{.number = known_.number});
}

void Recorder::close() {
  known_ = {};
  day_.reset();
}

void Recorder::judge_steps(const JudgedWindow& judged) {
  const auto times_ms = judged.window.times_ms();
  if (judged.begins_series) {
    cursors_ = {};
    shares_instants_ = true;
    begin_cells();
    // So few are judged on reading, among their neighbours.
    if (times_ms.size() <= kStepsToJudge) return;
  }
  const std::int64_t usual_gap_ms = kStepsInGap * judged.usual_step_ms;
  cursors_[kCounterChannel].longest_step_ms = judged.longest_counter_step_ms;
  cursors_[kSampleChannel].longest_step_ms =
      std::max({usual_gap_ms, judged.util.longest_step_ms, judged.power.longest_step_ms});
  for (const Metric metric : judged.window.metrics()) {
    const Column column = judged.window.column(metric);
    std::int64_t& longest_ms = cursors_[index_of(metric)].longest_step_ms;
    if (is_source(column, judged.util)) {
      longest_ms = judged.util.longest_step_ms;
    } else if (is_source(column, judged.power)) {
      longest_ms = judged.power.longest_step_ms;
    } else if (!samples::has_missing(column)) {
      longest_ms = usual_gap_ms;
    } else {
      std::vector<std::int64_t> own_ms;
      for (std::size_t row = 0; row < column.size(); ++row) {
        if (column[row] >= 0) own_ms.push_back(times_ms[row]);
      }
      if (own_ms.size() > (longest_ms == 0 ? 2 : kStepsToJudge))
        longest_ms = kStepsInGap * samples::pace_of(own_ms).usual_step_ms;
    }
  }
}

void Recorder::add(const Slice& slice, SampleTally& tally) {
  const JudgedWindow& judged = slice.judged;
  Notes notes;
  find_epochs(slice, notes);
  for (const Metric metric : judged.window.metrics()) add_metric(slice, metric, notes);
  if (judged.power.column.empty() && !judged.window.counter_mj().empty()) add_counter(slice, notes);
  const std::int64_t added_before = tally.added;
  add_samples(slice, notes, tally);
  if (tally.added == added_before) return;
  is_changed_ = true;
  day_->shows_stalls |= judged.device.shows_stalls;
  const bool knows_better = day_->step_ms == 0 || judged.window.size() == samples::Window::kRows;
  if (knows_better && cursors_[kSampleChannel].longest_step_ms > 0)
    day_->step_ms = judged.usual_step_ms;
}

void Recorder::find_epochs(const Slice& slice, Notes& notes) {
  const samples::Window& window = slice.judged.window;
  const Column memory = window.column(Metric::kMemoryUsed);
  auto changes = window.owners();
  for (std::size_t row = slice.begin; row < slice.end; ++row) {
    while (changes.size() > 1 && changes[1].row <= row) changes = changes.subspan(1);
    const bool has_jumped = !memory.empty() && is_memory_jump(window.times_ms()[row], memory[row]);
    const OwnerId owner = changes.front().owner;
    if (std::exchange(owner_, owner) != owner || has_jumped) ++epoch_;
    notes[row] = {.epoch = epoch_, .owner = owner_};
  }
}

bool Recorder::is_memory_jump(std::int64_t time_ms, Fixed used) {
  const Fixed least_jump = std::max(kLeastMemoryJump, std::max(used, memory_used_) / 4);
  if (used < 0 || std::abs(used - memory_used_) < least_jump) return false;
  memory_used_ = used;
  const std::int64_t from_ms = samples::steps_in(time_ms, kFiveMinutesMs) * kFiveMinutesMs;
  if (std::exchange(jumps_from_ms_, from_ms) != from_ms) jumps_ = 0;
  return ++jumps_ <= kMostJumpsInFiveMinutes;
}

Recorder::Fit Recorder::fit(const Slice& slice, std::size_t row, std::size_t channel,
                            SpanEnd reading, std::int64_t epoch) {
  Cursor& cursor = cursors_[channel];
  std::vector<Span>& spans = day_->channels[channel].spans;
  reading.time_ms = slice.judged.window.times_ms()[row];
  reading.longest_step_ms = cursor.longest_step_ms;
  const std::optional previous_ms = std::exchange(cursor.previous_ms, reading.time_ms);
  const bool may_extend = std::exchange(cursor.may_extend, false);
  const std::vector<Span>& known = known_.channels[channel].spans;
  const auto later = span_reaching(known, reading.time_ms);
  if (later != known.end() && later->first.time_ms <= reading.time_ms) {
    const auto differs = [&](const SpanEnd& end) {
      return end.time_ms == reading.time_ms && end.value != reading.value;
    };
    return differs(later->first) || differs(later->last) ? Fit::kContradicts : Fit::kCovered;
  }
  // Only in a pass that will be void can the samples overlap one another.
  const auto next = span_reaching(spans, reading.time_ms);
  if (next != spans.end() && next->first.time_ms <= reading.time_ms) return Fit::kCovered;
  cursor.may_extend = true;

  const auto counter_mj = slice.judged.window.counter_mj();
  const bool is_fresh = !counter_mj.empty() && counter_mj[row] == kFreshStart;
  const std::int64_t step_ms = reading.time_ms - previous_ms.value_or(reading.time_ms);
  const std::int64_t longest_ms = cursor.longest_step_ms;
  const std::int64_t most_ms =
      spans.size() < kFewSpans ? longest_ms * 7 / (4 * kStepsInGap) : longest_ms;
  const bool extends = may_extend && !is_fresh && step_ms <= most_ms &&
                       std::prev(next)->last.time_ms == previous_ms &&
                       (later == known.begin() || std::prev(later)->last.time_ms < previous_ms);
  if (extends) {
    const SpanEnd from = std::exchange(std::prev(next)->last, reading);
    if (tells_energy(channel) && from.state != state::kNone && reading.state != state::kNone &&
        !cursor.energy.add_step(day_->channels[channel].energy, channel, from, reading))
      ++day_->counter_resets;
  } else {
    const std::int64_t gap_ms = longest_ms > 0 && step_ms > longest_ms ? step_ms : 0;
    spans.insert(next,
                 {.first = reading, .last = reading, .gap_ms = is_fresh ? Span::kAnyStep : gap_ms});
  }
  if (std::exchange(cursor.epoch, epoch) != epoch || !extends) {
    cursor.cells.close();
    cursor.energy.close();
  }
  return extends ? Fit::kExtends : Fit::kBegins;
}

void Recorder::add_metric(const Slice& slice, Metric metric, Notes& notes) {
  const std::size_t index = index_of(metric);
  const Column column = slice.judged.window.column(metric);
  Channel& channel = day_->channels[index];
  const bool has_changes = metric == Metric::kXid || tells_activity(index);
  for (std::size_t row = slice.begin; row < slice.end; ++row) {
    const Fixed value = column[row];
    if (value < 0) continue;
    const std::int64_t told = told_state(slice.judged, column, row);
    const Fit fitted = fit(slice, row, index, {.value = value, .state = told},
                           index < kJobMetricCount || tells_energy(index) ? notes[row].epoch : 0);
    const std::int64_t time_ms = slice.judged.window.times_ms()[row];
    if (fitted < Fit::kBegins) {
      notes[row].is_unlike = notes[row].is_unlike || fitted == Fit::kContradicts ||
                             !may_hold(known_.channels[index], time_ms, value, cell_ms_of(index));
      continue;
    }
    notes[row].is_new = true;
    ++channel.count_of_bin(Bin::number_of(value));
    add_to_cell(cursors_[index].cells, channel.cells, slice.judged, row, index, value);
    const std::int64_t level = metric == Metric::kXid ? value : told;
    if (has_changes && (fitted == Fit::kBegins || channel.changes.back().value != level))
      channel.changes.push_back({.time_ms = time_ms, .value = level});
  }
}

void Recorder::add_counter(const Slice& slice, Notes& notes) {
  const auto counter_mj = slice.judged.window.counter_mj();
  for (std::size_t row = slice.begin; row < slice.end; ++row) {
    if (counter_mj[row] < 0) continue;
    const Fit fitted =
        fit(slice, row, kCounterChannel,
            {.value = counter_mj[row], .state = state::of(slice.judged.activity[row])},
            notes[row].epoch);
    notes[row].is_new |= fitted >= Fit::kBegins;
    notes[row].is_unlike |= fitted == Fit::kContradicts;
  }
}

/// Exact among evenly spaced samples. Of uneven ones only the first and last in a cell are known.
bool Recorder::is_known_instant(std::int64_t time_ms, std::int64_t previous_ms) {
  const std::vector<Cell>& earlier = known_.channels[kSampleChannel].cells;
  const std::int64_t from_ms = samples::steps_in(time_ms, kFiveMinutesMs) * kFiveMinutesMs;
  bool is_among_uneven = false;
  for (auto cell = std::ranges::lower_bound(earlier, from_ms, {}, &Cell::first_ms);
       cell != earlier.end() && cell->first_ms <= time_ms; ++cell) {
    if (time_ms > cell->last_ms) continue;
    if (time_ms == cell->first_ms || time_ms == cell->last_ms) return shares_instants_ = true;
    if (cell->highest > 0 && (time_ms - cell->first_ms) % cell->highest == 0) return true;
    is_among_uneven |= cell->highest == 0;
    if (cell->highest == 0 && previous_ms < cell->first_ms) shares_instants_ = false;
  }
  return is_among_uneven && shares_instants_;
}

void Recorder::add_samples(const Slice& slice, const Notes& notes, SampleTally& tally) {
  Cursor& cursor = cursors_[kSampleChannel];
  for (std::size_t row = slice.begin; row < slice.end; ++row) {
    const std::int64_t time_ms = slice.judged.window.times_ms()[row];
    const std::int64_t previous_ms =
        cursor.previous_ms.value_or(time_ms - slice.judged.usual_step_ms);
    const bool is_covered = fit(slice, row, kSampleChannel, {}, notes[row].epoch) < Fit::kBegins;
    const bool is_known = is_covered && is_known_instant(time_ms, previous_ms);
    if (is_covered && !notes[row].is_new) {
      ++tally.skipped;
      tally.unlike += notes[row].is_unlike || !is_known ? 1 : 0;
      continue;
    }
    ++tally.added;
    if (std::exchange(owner_epoch_, notes[row].epoch) != notes[row].epoch) {
      owner_tag_ = slice.tag_of(notes[row].owner);
      owner_cells_.close();
      cursor.cells.close();
    }
    owner_cells_.at(day_->owners, time_ms, owner_tag_).count = 1;
    if (is_known) continue;
    Cell& cell = cursor.cells.at(day_->channels[kSampleChannel].cells, time_ms, state::kNone);
    const std::int64_t length_ms = time_ms - cell.first_ms;
    if (cell.count == 1) cell.highest = length_ms;
    if (cell.highest * cell.count != length_ms) cell.highest = 0;
    ++cell.count;
  }
}

}  // namespace gputally::history
