#include "analysis/cluster/samples/series.hpp"

#include <algorithm>
#include <utility>

#include "analysis/cluster/samples/slots.hpp"
#include "analysis/cluster/samples/steps.hpp"

namespace gputally::samples {
namespace {

constexpr auto kEnergyUnitsPerMillijoule =
    static_cast<std::int64_t>(UsageSummary::kEnergyUnitsPerJoule / 1000);

std::int64_t next_edge_ms(std::int64_t time_ms, OwnerId owner, const SeriesContext& context) {
  if (!context.device.is_dated) return INT64_MAX;
  std::int64_t next_ms = context.calendar.edge_after_ms(time_ms);
  for (const std::int64_t edge_ms : {context.until_ms, context.since_ms}) {
    if (edge_ms > time_ms) next_ms = std::min(next_ms, edge_ms);
  }
  for (const Edges* edges : {context.node_edges, &context.owner_edges[owner]}) {
    if (edges == nullptr) continue;
    const auto edge = std::ranges::upper_bound(*edges, time_ms);
    if (edge != edges->end()) next_ms = std::min(next_ms, *edge);
  }
  return next_ms;
}

Period period_of(std::int64_t begin_ms, std::int64_t end_ms) {
  return {.begin_s = static_cast<double>(begin_ms) / 1000,
          .end_s = static_cast<double>(end_ms) / 1000};
}

bool is_empty(const Piece& piece) {
  return piece.usage.samples == 0 && piece.usage.metered_ms == 0 && piece.usage.observed_s() == 0;
}

/// The later trace's first reading, if it follows the earlier one's last without a gap.
const Trace::Reading* continuation(Trace& earlier, const Trace& later, std::int64_t step_ms,
                                   bool counts_gaps) {
  if (!earlier.last || !later.first) return nullptr;
  const std::int64_t known_ms = std::max(earlier.longest_step_ms, later.longest_step_ms);
  if (!later.first->is_fresh_start && later.first->time_ms - earlier.last->time_ms <=
                                          (known_ms > 0 ? known_ms : kStepsInGap * step_ms))
    return &*later.first;
  if (counts_gaps) ++earlier.gaps;
  return nullptr;
}

void extend(Trace& earlier, const Trace& later) {
  if (!earlier.first) earlier.first = later.first;
  if (later.last) earlier.last = later.last;
  earlier.gaps += later.gaps;
  if (later.longest_step_ms > 0) earlier.longest_step_ms = later.longest_step_ms;
}

}  // namespace

std::int64_t counted_until(const Trace::Reading& from, const Trace::Reading& to,
                           std::int64_t time_ms) {
  const Int128 energy = Int128{to.value - from.value} * kEnergyUnitsPerMillijoule;
  return static_cast<std::int64_t>(energy * (time_ms - from.time_ms) / (to.time_ms - from.time_ms));
}

bool was_reset(const Trace::Reading& from, const Trace::Reading& to) {
  const auto most_w = static_cast<std::int64_t>(info_of(Metric::kNodePower).greatest);
  return to.value < from.value || to.value - from.value > most_w * (to.time_ms - from.time_ms);
}

void Series::reach(std::int64_t time_ms, OwnerId owner, const SeriesContext& context) {
  const auto begin_piece = [&](std::int64_t begin_ms, OwnerId its_owner) {
    if (!pieces_.empty()) pieces_.back().end_ms = begin_ms;
    pieces_.push_back({.begin_ms = begin_ms,
                       .limit_ms = next_edge_ms(begin_ms, its_owner, context),
                       .owner = its_owner,
                       .counts = !context.device.is_dated ||
                                 (begin_ms >= context.since_ms && begin_ms < context.until_ms)});
  };
  while (!pieces_.empty() && pieces_.back().limit_ms <= time_ms)
    begin_piece(pieces_.back().limit_ms, pieces_.back().owner);
  if (pieces_.empty() || pieces_.back().owner != owner) begin_piece(time_ms, owner);
  pieces_.back().end_ms = time_ms;
}

/// Calls `visit(piece, slot, begin_ms, end_ms)` for each part that lies in one piece and one slot.
template <typename Visit>
void Series::for_each_part(std::int64_t from_ms, std::int64_t to_ms, SeriesContext& context,
                           const Visit& visit) {
  auto piece = pieces_.end();
  while (piece != pieces_.begin() && std::prev(piece)->end_ms > from_ms) --piece;
  for (; piece != pieces_.end() && piece->begin_ms < to_ms; ++piece) {
    const std::int64_t end_ms = std::min(to_ms, piece->end_ms);
    for (std::int64_t at_ms = std::max(from_ms, piece->begin_ms);
         at_ms < end_ms && piece->counts;) {
      const std::int64_t next_ms = std::min(end_ms, end_of_slot_ms(at_ms));
      piece->cover(at_ms, next_ms);
      ClusterSlot unused;
      visit(piece->usage, adds_to_slots(context.device) ? context.slot_at(at_ms) : unused, at_ms,
            next_ms);
      at_ms = next_ms;
    }
  }
}

void Series::hold(const Trace::Reading& from, std::int64_t to_ms, SeriesContext& context) {
  for_each_part(
      from.time_ms, to_ms, context,
      [&](UsageSummary& usage, ClusterSlot& slot, std::int64_t begin_ms, std::int64_t end_ms) {
        usage.hold(from.activity, end_ms - begin_ms);
        slot.observed_ms += end_ms - begin_ms;
        slot.active_ms += is_active(from.activity) ? end_ms - begin_ms : 0;
      });
}

void Series::meter(const Trace::Reading& from, const Trace::Reading& to, SeriesContext& context) {
  const auto energy_until = [&](std::int64_t time_ms) { return metered_until(from, to, time_ms); };
  for_each_part(
      from.time_ms, to.time_ms, context,
      [&](UsageSummary& usage, ClusterSlot& slot, std::int64_t begin_ms, std::int64_t end_ms) {
        add_energy(usage, slot, from.activity, energy_until(end_ms) - energy_until(begin_ms),
                   end_ms - begin_ms);
      });
}

void Series::count_up(const Trace::Reading& from, const Trace::Reading& to,
                      SeriesContext& context) {
  if (was_reset(from, to)) {
    ++context.telemetry.counter_resets;
    return;
  }
  const auto energy_until = [&](std::int64_t time_ms) { return counted_until(from, to, time_ms); };
  for_each_part(
      from.time_ms, to.time_ms, context,
      [&](UsageSummary& usage, ClusterSlot& slot, std::int64_t begin_ms, std::int64_t end_ms) {
        add_energy(usage, slot, from.activity, energy_until(end_ms) - energy_until(begin_ms),
                   end_ms - begin_ms);
      });
}

/// A code that is there from the first reading on arose at some time before, and is no edge.
void Series::note_xid(const Trace::Reading& reading, SeriesContext& context) {
  const bool is_edge = xid_.last && reading.value > 0 && reading.value != xid_.last->value;
  if (!xid_.first) xid_.first = reading;
  xid_.last = reading;
  if (!is_edge || !pieces_.back().counts) return;
  std::vector<XidCount>& xids = context.device.xids;
  const auto code = static_cast<int>(reading.value / static_cast<Fixed>(kFixedPerUnit));
  auto entry = std::ranges::lower_bound(xids, code, {}, &XidCount::code);
  if (entry == xids.end() || entry->code != code) entry = xids.insert(entry, {.code = code});
  ++entry->times;
  entry->last_s = std::max(entry->last_s, static_cast<double>(reading.time_ms) / 1000);
}

void Series::append(Series later, SeriesContext& context) {
  if (empty()) {
    *this = std::move(later);
    return;
  }
  step_ms_ = later.step_ms_ > 0 ? later.step_ms_ : step_ms_;
  reach(later.first_ms(), later.pieces_.front().owner, context);
  if (later.xid_.first) note_xid(*later.xid_.first, context);
  // The later pieces are set aside, so that the steps that lead into them come first in time.
  const std::size_t joint = pieces_.size() - 1;
  for (Piece& piece : later.pieces_) {
    if (&piece != later.pieces_.data())
      pieces_.push_back({.begin_ms = piece.begin_ms,
                         .limit_ms = piece.limit_ms,
                         .owner = piece.owner,
                         .counts = piece.counts});
    pieces_.back().end_ms = piece.end_ms;
    pieces_.back().cover(piece.sampled_from_ms, piece.sampled_to_ms);
  }
  if (context.device.has_times) bridge(later, context);
  for (std::size_t i = 0; i < later.pieces_.size(); ++i)
    pieces_[joint + i].usage.append(later.pieces_[i].usage);
  for (const auto trace : kTraces) extend(this->*trace, later.*trace);
}

void Series::bridge(const Series& later, SeriesContext& context) {
  const bool counts_gaps = pieces_.back().counts;
  if (const auto* next = continuation(util_, later.util_, step_ms_, counts_gaps))
    hold(*util_.last, next->time_ms, context);
  if (const auto* next = continuation(power_, later.power_, step_ms_, counts_gaps))
    meter(*power_.last, *next, context);
  if (const auto* next = continuation(counter_, later.counter_, step_ms_, counts_gaps))
    count_up(*counter_.last, *next, context);
}

std::int64_t Series::gaps() const {
  if (util_.last) return util_.gaps;
  return power_.last ? power_.gaps : counter_.gaps;
}

std::vector<Stretch> Series::stretches() const {
  std::vector<Stretch> stretches;
  stretches.reserve(std::ranges::count_if(
      pieces_, [](const Piece& piece) { return piece.counts && !is_empty(piece); }));
  for (const Piece& piece : pieces_) {
    if (!piece.counts || is_empty(piece)) continue;
    stretches.push_back({.period = period_of(piece.begin_ms, piece.end_ms),
                         .sampled = period_of(piece.sampled_from_ms, piece.sampled_to_ms),
                         .owner = piece.owner,
                         .usage = piece.usage});
  }
  return stretches;
}

}  // namespace gputally::samples
