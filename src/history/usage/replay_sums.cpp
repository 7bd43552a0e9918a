// A replay's sums. A cell that an edge cuts is split by the time that its state held on each side,
// so an idle GPU gets no part of its busy neighbour's readings. Parts are differences of a running
// total, and add up exactly.

#include <algorithm>
#include <utility>

#include "history/usage/replay.hpp"

namespace gputally::history {
namespace {

using samples::Piece;

/// What falls on the positions `from` to `to`, of a whole that is spread evenly up to `end`.
template <typename Whole>
Whole share_of(Whole whole, std::int64_t from, std::int64_t to, std::int64_t end) {
  if (to - from == end) return whole;
  return static_cast<Whole>((Int128{whole} * to / end) - (Int128{whole} * from / end));
}

/// The readings of a cell from number `from` up to `to`.
Cell readings_of(Cell cell, std::int64_t from, std::int64_t to) {
  if (to - from == cell.count) return cell;
  const std::int64_t step_ms = (cell.last_ms - cell.first_ms) / (cell.count - 1);
  cell.last_ms -= step_ms * (cell.count - to);
  cell.first_ms += step_ms * from;
  cell.sum = share_of(cell.sum, from, to, cell.count);
  // Rounding must not make a variance negative.
  cell.sum_of_squares = std::max(share_of(cell.sum_of_squares, from, to, cell.count),
                                 ((Int128{cell.sum} * cell.sum) + to - from - 1) / (to - from));
  cell.count = to - from;
  return cell;
}

bool is_active_state(std::int64_t tag) {
  return tag == state::of(Activity::kWorking) || tag == state::of(Activity::kStalled);
}

}  // namespace

std::vector<Replay::Run> Replay::runs_under(std::int64_t tag, std::int64_t begin_ms,
                                            std::int64_t end_ms) const {
  std::vector<Run> parts;
  std::int64_t reached_ms = begin_ms;
  const auto fill_until = [&](std::int64_t time_ms) {
    if (tag == state::kUnknown && reached_ms < time_ms)
      parts.push_back({.begin_ms = reached_ms, .end_ms = time_ms});
  };
  for (auto run = std::ranges::upper_bound(runs_, begin_ms, {}, &Run::end_ms);
       run != runs_.end() && run->begin_ms < end_ms; ++run) {
    const bool is_late_stall =
        has_late_stalls_ && is_active_state(tag) && is_active_state(run->state);
    if (tag != state::kUnknown && tag != run->state && !is_late_stall) continue;
    fill_until(run->begin_ms);
    reached_ms = std::min(run->end_ms, end_ms);
    parts.push_back(
        {.begin_ms = std::max(run->begin_ms, begin_ms), .end_ms = reached_ms, .state = run->state});
  }
  fill_until(end_ms);
  if (parts.empty()) parts.push_back({.begin_ms = begin_ms, .end_ms = end_ms, .state = tag});
  return parts;
}

std::int64_t Replay::length_before_ms(std::span<const Run> runs, std::int64_t time_ms) {
  std::int64_t length_ms = 0;
  for (const Run& run : runs)
    length_ms += std::clamp(time_ms, run.begin_ms, run.end_ms) - run.begin_ms;
  return length_ms;
}

void Replay::note_cut(std::span<const Piece> pieces, bool is_of_jobs) {
  const auto counted = std::ranges::count_if(pieces, &Piece::counts);
  totals_.has_cut_cells |= is_of_jobs && counted > 1;
  totals_.has_cut_ends |= counted > 0 && counted < std::ssize(pieces);
}

/// A source counts only where no better one does.
void Replay::add_energy(Day& day) {
  std::vector<Cell> better;
  for (const std::size_t channel : kEnergyChannels) {
    std::vector<Cell>& cells = day.channels[channel].energy;
    for (const auto& [from, to] : seams_of(day, channel)) {
      if (!CellFiller(context_.node_edges).add_step(cells, channel, from, to)) ++day.counter_resets;
    }
    std::erase_if(cells, [&](const Cell& cell) {
      return std::ranges::any_of(better, [&](const Cell& other) {
        return other.first_ms < cell.last_ms && cell.first_ms < other.last_ms;
      });
    });
    for (const Cell& cell : cells) add_energy(cell);
    better.insert(better.end(), cells.begin(), cells.end());
  }
}

void Replay::add_energy(const Cell& cell) {
  if (cell.first_ms == cell.last_ms) return;
  const std::span<Piece> pieces = pieces_over(cell.first_ms, cell.last_ms - 1);
  if (std::ranges::none_of(pieces, &Piece::counts)) return;
  const bool is_whole = pieces.size() == 1 && cell.tag != state::kUnknown && !has_late_stalls_;
  const std::vector<Run> runs =
      is_whole
          ? std::vector<Run>{{.begin_ms = cell.first_ms, .end_ms = cell.last_ms, .state = cell.tag}}
          : runs_under(cell.tag, cell.first_ms, cell.last_ms);
  note_cut(pieces, true);
  totals_.has_matched_metrics |= cell.tag == state::kUnknown && runs.size() > 1;

  ClusterSlot unused;
  ClusterSlot& slot =
      samples::adds_to_slots(context_.device) ? context_.slot_at(cell.first_ms) : unused;
  const std::int64_t whole_ms = length_before_ms(runs, INT64_MAX);
  std::int64_t done_ms = 0;
  for (const Run& run : runs) {
    for (Piece& piece : pieces) {
      const std::int64_t begin_ms = std::max(run.begin_ms, piece.begin_ms);
      const std::int64_t end_ms = std::min(run.end_ms, piece.end_ms);
      if (begin_ms >= end_ms) continue;
      const std::int64_t from_ms = std::exchange(done_ms, done_ms + end_ms - begin_ms);
      if (!piece.counts) continue;
      piece.cover(begin_ms, end_ms);
      samples::add_energy(piece.usage, slot, static_cast<Activity>(run.state),
                          share_of(cell.sum, from_ms, done_ms, whole_ms),
                          share_of(cell.count, from_ms, done_ms, whole_ms));
    }
  }
}

std::int64_t Replay::add_readings(const Cell& cell, std::size_t channel) {
  const std::span<Piece> pieces = pieces_over(cell.first_ms, cell.last_ms);
  if (pieces.size() == 1 || cell.count == 1) return add_part(pieces.front(), cell, channel);
  note_cut(pieces, channel < kJobMetricCount);

  const std::vector<Run> runs = runs_under(cell.tag, cell.first_ms, cell.last_ms);
  const std::int64_t whole_ms = length_before_ms(runs, INT64_MAX);
  std::int64_t counted = 0;
  std::int64_t done = 0;
  for (Piece& piece : pieces) {
    // Exact if the samples are evenly spaced, since each reading then holds for the same time.
    const std::int64_t steps =
        ((length_before_ms(runs, piece.end_ms) * (cell.count - 1)) + whole_ms - 1) / whole_ms;
    const std::int64_t until =
        &piece == &pieces.back() ? cell.count : std::max<std::int64_t>(1, steps);
    if (until > done) counted += add_part(piece, readings_of(cell, done, until), channel);
    done = until;
  }
  return counted;
}

std::int64_t Replay::add_part(Piece& piece, const Cell& part, std::size_t channel) {
  if (!piece.counts) return 0;
  if (channel >= kMetricCount) {
    piece.usage.samples += part.count;
    context_.device.samples += part.count;
    const auto within = [&](std::int64_t time_ms) {
      return std::max(piece.begin_ms, std::min(time_ms, piece.end_ms));
    };
    piece.cover(within(part.first_ms), within(part.last_ms));
    return part.count;
  }
  const Totals totals{
      .count = part.count, .sum = part.sum, .highest = static_cast<Fixed>(part.highest)};
  context_.device.metrics[channel].merge(totals);
  if (channel < kJobMetricCount) piece.usage.metrics[channel].merge(totals);
  if (channel >= UsageSummary::kSpreadMetricCount) return part.count;

  std::int64_t active = is_active_state(part.tag) ? part.count : 0;
  if (part.tag == state::kUnknown) {
    std::vector<Run> runs = runs_under(part.tag, part.first_ms, part.last_ms + 1);
    totals_.has_matched_metrics |= runs.size() > 1;
    const std::int64_t whole_ms = length_before_ms(runs, INT64_MAX);
    std::erase_if(runs, [](const Run& run) { return !is_active_state(run.state); });
    active = ((length_before_ms(runs, INT64_MAX) * part.count) + (whole_ms / 2)) / whole_ms;
  }
  if (active > 0) {
    const Cell busy = readings_of(part, 0, active);
    piece.usage.when_active[channel].merge(
        {.sum_of_squares = busy.sum_of_squares, .sum = busy.sum, .count = busy.count});
  }
  return part.count;
}

void Replay::add_bins(const Channel& channel, std::size_t metric, std::int64_t counted) {
  std::int64_t whole = 0;
  for (const Bin& bin : channel.bins) whole += bin.count;
  if (counted == 0 || whole == 0) return;
  totals_.readings += counted;
  // No more than so many can be in the wrong bin.
  totals_.cut_readings += counted == whole ? 0 : std::min(counted, whole - counted);
  std::vector<std::int64_t>& counts = totals_.counts[metric];
  counts.resize(Bin::kCount);
  std::int64_t done = 0;
  for (const Bin& bin : channel.bins) {
    const std::int64_t from = std::exchange(done, done + bin.count);
    counts[bin.number] += counted == whole ? bin.count : share_of(counted, from, done, whole);
  }
}

void ReplayTotals::merge(const ReplayTotals& other) {
  for (std::size_t metric = 0; metric < kMetricCount; ++metric) {
    counts[metric].resize(std::max(counts[metric].size(), other.counts[metric].size()));
    std::ranges::transform(other.counts[metric], counts[metric], counts[metric].begin(),
                           std::plus{});
  }
  has_cut_cells |= other.has_cut_cells;
  has_cut_ends |= other.has_cut_ends;
  has_matched_metrics |= other.has_matched_metrics;
  readings += other.readings;
  cut_readings += other.cut_readings;
}

void ReplayTotals::fill_sketches(Telemetry& telemetry) const {
  for (std::size_t metric = 0; metric < kMetricCount; ++metric) {
    for (std::int64_t bin = 0; bin < std::ssize(counts[metric]); ++bin) {
      if (counts[metric][bin] > 0)
        telemetry.sketches[metric].add(Bin::least_in(bin), counts[metric][bin]);
    }
  }
}

}  // namespace gputally::history
