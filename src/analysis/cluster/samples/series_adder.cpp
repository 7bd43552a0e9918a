// The loops that every sample goes through.

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "analysis/cluster/samples/columns.hpp"
#include "analysis/cluster/samples/series.hpp"
#include "analysis/cluster/samples/slots.hpp"
#include "analysis/cluster/samples/steps.hpp"
#include "model/fresh_start.hpp"

namespace gputally::samples {
namespace {

Fixed to_fixed(double value) { return static_cast<Fixed>(std::min(value * kFixedPerUnit, 2e9)); }

bool has_readings(Column column) {
  return std::ranges::any_of(column, [](Fixed reading) { return reading >= 0; });
}

/// A flag for each row of a window that cannot share a run of steps with the row before.
using Stops = std::array<std::uint8_t, Window::kRows>;

}  // namespace

/// Adds one window to a series, in slices that each lie in one piece and one slot.
class Series::Adder {
 public:
  Adder(Series& series, const Window& window, SeriesContext& context)
      : series_(series),
        window_(window),
        context_(context),
        times_ms_(window.times_ms()),
        util_(first_with_readings(Metric::kGpuUtil, Metric::kEngineActive)),
        power_(context.device.is_node
                   ? first_with_readings(Metric::kNodePower, Metric::kSupplyPower)
                   : first_with_readings(Metric::kPower, Metric::kPower)),
        is_util_full_(!util_.empty() && !has_missing(util_)),
        active_(std::max(1, to_fixed(context.thresholds.active_util_pct))) {}

  void run() {
    const bool begins_series = series_.empty();
    judge_steps();
    classify();
    find_stops(util_, series_.util_, util_stops_);
    find_stops(power_, series_.power_, power_stops_);
    const auto owners = window_.owners();
    for (std::size_t turn = 0; turn < owners.size(); ++turn) {
      const std::size_t end = turn + 1 < owners.size() ? owners[turn + 1].row : window_.size();
      for (std::size_t row = owners[turn].row; row < end;)
        row = add_slice(row, end, owners[turn].owner);
    }
    add_to_sketches();
    if (context_.listener != nullptr) tell_listener(begins_series);
  }

 private:
  struct Slice {
    std::size_t begin;
    std::size_t end;
    Piece& piece;
    ClusterSlot& slot;

    [[nodiscard]] Column of(Column column) const { return column.subspan(begin, end - begin); }
  };

  [[nodiscard]] Column first_with_readings(Metric best, Metric next) const {
    if (has_readings(window_.column(best))) return window_.column(best);
    return has_readings(window_.column(next)) ? window_.column(next) : Column{};
  }

  void tell_listener(bool begins_series) const {
    context_.listener->add(
        {.window = window_,
         .device = context_.device,
         .input = context_.first_input,
         .begins_series = begins_series,
         .usual_step_ms = series_.step_ms_,
         .util = {.column = util_, .longest_step_ms = series_.util_.longest_step_ms},
         .power = {.column = power_, .longest_step_ms = series_.power_.longest_step_ms},
         .longest_counter_step_ms = series_.counter_.longest_step_ms,
         .activity = std::span(activity_).first(window_.size()),
         .doubtful_util = doubtful_util_});
  }

  /// Metrics can have their own pace, so each has its own idea of a gap.
  template <typename Value>
  void judge_steps(std::span<const Value> column, bool is_full, Trace& trace) const {
    if (column.empty()) return;
    std::array<std::int64_t, Window::kRows + 1> times_ms;  // NOLINT(*-member-init): filled below
    std::size_t count = times_ms_.size();
    std::int64_t step_ms = pace_.usual_step_ms;
    if (is_full && count > kStepsToJudge) {
      context_.is_in_bursts |= pace_.is_in_bursts;
    } else {
      times_ms[0] = trace.last ? trace.last->time_ms : 0;
      count = trace.last ? 1 : 0;
      for (std::size_t row = 0; row < column.size(); ++row) {
        times_ms[count] = times_ms_[row];
        count += column[row] >= 0 ? 1 : 0;
      }
      // Too few readings among many rows are strays, and tell no pace of their own.
      const bool are_strays = count <= 2 && times_ms_.size() > count;
      const Pace pace = pace_of(std::span(times_ms).first(count));
      if (!are_strays) step_ms = pace.usual_step_ms;
      context_.is_in_bursts |= pace.is_in_bursts;
    }
    if (count > kStepsToJudge || trace.longest_step_ms == 0)
      trace.longest_step_ms = kStepsInGap * step_ms;
  }

  void judge_steps() {
    pace_ = pace_of(times_ms_);
    if (times_ms_.size() > kStepsToJudge || series_.step_ms_ == 0)
      series_.step_ms_ = pace_.usual_step_ms;
    judge_steps(util_, is_util_full_, series_.util_);
    judge_steps(power_, !has_missing(power_), series_.power_);
    if (!power_.empty()) return;
    const auto counter_mj = window_.counter_mj();
    judge_steps(counter_mj, std::ranges::all_of(counter_mj, [](auto mj) { return mj >= 0; }),
                series_.counter_);
  }

  /// Gives each row the activity of its utilisation reading, or else of the last one that holds.
  void classify() {
    const Thresholds& thresholds = context_.thresholds;
    if (context_.power_limit_w == 0)
      context_.power_limit_w = totals_of(window_.column(Metric::kPowerLimit)).max().value_or(0);
    const Column sm = first_with_readings(Metric::kSmActive, Metric::kSmActive);
    const Column effort = !sm.empty() || context_.power_limit_w == 0 ? sm : power_;
    const Fixed least_effort =
        to_fixed(sm.empty() ? thresholds.stalled_power_share * context_.power_limit_w
                            : thresholds.stalled_sm_pct);
    const Fixed busy = std::max(active_, to_fixed(thresholds.stalled_util_pct));
    context_.device.shows_stalls |= !effort.empty() && !util_.empty();
    if (effort.empty()) doubtful_util_ = busy;

    const ActivityLimits limits{.active = active_, .busy = busy, .least_effort = least_effort};
    if (is_util_full_ && (effort.empty() ? !series_.last_effort_ : !has_missing(effort))) {
      classify_rows(util_, effort, limits, activity_.data());
      if (!effort.empty())
        series_.last_effort_ = {.time_ms = times_ms_.back(), .value = effort.back()};
    } else {
      classify_with_holds(effort, limits);
    }
  }

  void classify_with_holds(Column effort, ActivityLimits limits) {
    const std::int64_t holds_ms = series_.util_.longest_step_ms;
    Trace::Reading util = series_.util_.last.value_or(Trace::Reading{});
    Trace::Reading last_effort = series_.last_effort_.value_or(Trace::Reading{.value = INT32_MAX});
    for (std::size_t row = 0; row < times_ms_.size(); ++row) {
      const std::int64_t time_ms = times_ms_[row];
      if (!effort.empty() && effort[row] >= 0)
        last_effort = {.time_ms = time_ms, .value = effort[row]};
      if (util_.empty() || util_[row] < 0) {
        activity_[row] = time_ms - util.time_ms <= holds_ms ? util.activity : Activity::kUnknown;
        continue;
      }
      const int is_working = static_cast<int>(util_[row] >= limits.active);
      const int is_stalled = static_cast<int>(util_[row] >= limits.busy) &
                             static_cast<int>(last_effort.value < limits.least_effort) &
                             static_cast<int>(time_ms - last_effort.time_ms <= holds_ms);
      util = {.time_ms = time_ms, .activity = static_cast<Activity>(1 + is_working + is_stalled)};
      activity_[row] = util.activity;
    }
    if (!effort.empty()) series_.last_effort_ = last_effort;
  }

  [[nodiscard]] bool is_fresh_start(std::size_t row) const {
    return !window_.counter_mj().empty() && window_.counter_mj()[row] == kFreshStart;
  }

  [[nodiscard]] bool is_gap(std::int64_t from_ms, std::size_t to_row, const Trace& trace) const {
    return times_ms_[to_row] - from_ms > trace.longest_step_ms || is_fresh_start(to_row);
  }

  void find_stops(Column column, const Trace& trace, Stops& stops) const {
    samples::find_stops(column, activity_.data(), stops.data());
    if (pace_.longest_step_ms <= trace.longest_step_ms && window_.counter_mj().empty()) return;
    for (std::size_t row = 1; row < column.size(); ++row) {
      if (is_gap(times_ms_[row - 1], row, trace)) stops[row] = 1;
    }
  }

  std::size_t add_slice(std::size_t begin, std::size_t end, OwnerId owner) {
    const std::int64_t time_ms = times_ms_[begin];
    series_.reach(time_ms, owner, context_);
    Piece& piece = series_.pieces_.back();
    const std::int64_t slot_end_ms = end_of_slot_ms(time_ms);
    const auto times_ms = times_ms_.first(end).subspan(begin);
    end = begin + (std::ranges::lower_bound(times_ms, std::min(piece.limit_ms, slot_end_ms)) -
                   times_ms.begin());
    piece.end_ms = times_ms_[end - 1];
    piece.cover(time_ms, piece.end_ms);

    ClusterSlot unused;
    const Slice slice{.begin = begin,
                      .end = end,
                      .piece = piece,
                      .slot = piece.counts && adds_to_slots(context_.device)
                                  ? context_.slot_at(time_ms)
                                  : unused};
    if (piece.counts) add_totals(slice);
    add_xids(slice);
    if (!context_.device.has_times) return end;
    if (!util_.empty()) add_holds(slice);
    if (!power_.empty()) add_trapezoids(slice);
    if (power_.empty() && !window_.counter_mj().empty()) add_counter(slice);
    return end;
  }

  void add_totals(const Slice& slice) {
    UsageSummary& usage = slice.piece.usage;
    usage.samples += static_cast<std::int64_t>(slice.end - slice.begin);
    context_.device.samples += static_cast<std::int64_t>(slice.end - slice.begin);
    if (counted_rows_ == 0) first_counted_row_ = slice.begin;
    counted_rows_ += slice.end - slice.begin;
    for (const Metric metric : window_.metrics()) {
      const std::size_t index = index_of(metric);
      const Column readings = slice.of(window_.column(metric));
      const Totals totals = totals_of(readings);
      if (totals.count == 0) continue;
      context_.device.metrics[index].merge(totals);
      if (index < kJobMetricCount) usage.metrics[index].merge(totals);
      if (index < UsageSummary::kSpreadMetricCount && !util_.empty())
        usage.when_active[index].merge(spread_of(readings, slice.of(util_), active_));
    }
  }

  void add_to_sketches() {
    for (const Metric metric : window_.metrics()) {
      const Column readings = window_.column(metric).subspan(first_counted_row_, counted_rows_);
      if (has_readings(readings)) context_.telemetry.sketches[index_of(metric)].add(readings);
    }
  }

  void add_xids(const Slice& slice) {
    const Column codes = window_.column(Metric::kXid);
    for (std::size_t row = slice.begin; row < slice.end && !codes.empty(); ++row) {
      if (codes[row] >= 0)
        series_.note_xid({.time_ms = times_ms_[row], .value = codes[row]}, context_);
    }
  }

  /// Takes each step between valid readings, short of a gap. One that comes from an earlier slice
  /// goes to `cross`. The others go to `within`, as the rows at their ends; so that the loops stay
  /// tight, it gets those up to the next of `stops` at once. With no `stops` they come one by one.
  template <typename Value, typename Cross, typename Within>
  void for_each_step(const Slice& slice, std::span<const Value> column, const Stops* stops,
                     Trace& trace, const Cross& cross, const Within& within) {
    const auto next_valid = [&](std::size_t row) {
      while (row < slice.end && column[row] < 0) ++row;
      return row;
    };
    std::size_t row = next_valid(slice.begin);
    if (row == slice.end) return;

    std::int64_t gaps = 0;
    if (!trace.last) {
      trace.first = reading_at(column, row);
    } else if (!is_gap(trace.last->time_ms, row, trace)) {
      cross(*trace.last, reading_at(column, row));
    } else {
      ++gaps;
    }
    for (std::size_t next = 0; (next = next_valid(row + 1)) < slice.end; row = next) {
      if (stops != nullptr && next == row + 1 && (*stops)[next] == 0) {
        const void* stop = std::memchr(&(*stops)[next], 1, slice.end - next);
        next =
            (stop == nullptr ? slice.end : static_cast<const std::uint8_t*>(stop) - stops->data()) -
            1;
        within(row, next);
      } else if (!is_gap(times_ms_[row], next, trace)) {
        within(row, next);
      } else {
        ++gaps;
      }
    }
    trace.last = reading_at(column, row);
    if (slice.piece.counts) trace.gaps += gaps;
  }

  template <typename Value>
  [[nodiscard]] Trace::Reading reading_at(std::span<const Value> column, std::size_t row) const {
    return {.time_ms = times_ms_[row],
            .value = column[row],
            .activity = activity_[row],
            .is_fresh_start = is_fresh_start(row)};
  }

  void add_holds(const Slice& slice) {
    UsageSummary& usage = slice.piece.usage;
    Activity activity = Activity::kUnknown;
    std::int64_t run_ms = 0;
    const auto end_run = [&] {
      if (run_ms == 0) return;
      usage.hold(activity, run_ms);
      slice.slot.observed_ms += run_ms;
      slice.slot.active_ms += is_active(activity) ? run_ms : 0;
      run_ms = 0;
    };
    for_each_step(
        slice, util_, &util_stops_, series_.util_,
        [&](const Trace::Reading& from, const Trace::Reading& to) {
          series_.hold(from, to.time_ms, context_);
        },
        [&](std::size_t from, std::size_t to) {
          if (activity_[from] != activity) end_run();
          activity = activity_[from];
          run_ms += times_ms_[to] - times_ms_[from];
        });
    end_run();
  }

  void add_trapezoids(const Slice& slice) {
    std::array<std::int64_t, kActivityCount> energy{};
    std::int64_t metered_ms = 0;
    for_each_step(
        slice, power_, &power_stops_, series_.power_,
        [&](const Trace::Reading& from, const Trace::Reading& to) {
          series_.meter(from, to, context_);
        },
        [&](std::size_t from, std::size_t to) {
          energy[static_cast<std::size_t>(activity_[from])] += trapezoids(from, to);
          metered_ms += times_ms_[to] - times_ms_[from];
        });
    for (std::size_t activity = 0; activity < kActivityCount; ++activity) {
      if (energy[activity] == 0 && metered_ms == 0) continue;
      add_energy(slice.piece.usage, slice.slot, static_cast<Activity>(activity), energy[activity],
                 std::exchange(metered_ms, 0));
    }
  }

  /// The rows between these two have either all a reading of power, or none.
  [[nodiscard]] std::int64_t trapezoids(std::size_t from, std::size_t to) const {
    const auto trapezoid = [&](std::size_t left, std::size_t right) {
      return (std::int64_t{power_[left]} + power_[right]) * (times_ms_[right] - times_ms_[left]);
    };
    if (power_[from + 1] < 0) return trapezoid(from, to);
    std::int64_t energy = 0;
#pragma GCC unroll 4
    for (std::size_t row = from; row < to; ++row) energy += trapezoid(row, row + 1);
    return energy;
  }

  void add_counter(const Slice& slice) {
    const auto count_up = [&](const Trace::Reading& from, const Trace::Reading& to) {
      series_.count_up(from, to, context_);
    };
    const auto counter_mj = window_.counter_mj();
    for_each_step(slice, counter_mj, nullptr, series_.counter_, count_up,
                  [&](std::size_t from, std::size_t to) {
                    count_up(reading_at(counter_mj, from), reading_at(counter_mj, to));
                  });
  }

  Series& series_;
  const Window& window_;
  SeriesContext& context_;
  std::span<const std::int64_t> times_ms_;
  /// Each is empty if it has no valid reading in this window.
  Column util_;
  Column power_;
  bool is_util_full_;
  Fixed active_;
  Fixed doubtful_util_ = INT32_MAX;
  Pace pace_;
  std::array<Activity, Window::kRows> activity_{};
  Stops util_stops_{};
  Stops power_stops_{};
  /// Those between `--since` and `--until`.
  std::size_t first_counted_row_ = 0;
  std::size_t counted_rows_ = 0;
};

void Series::add(const Window& window, SeriesContext& context) {
  Adder(*this, window, context).run();
}

}  // namespace gputally::samples
