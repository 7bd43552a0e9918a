#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "analysis/cluster/samples/calendar.hpp"
#include "analysis/cluster/samples/job_edges.hpp"
#include "analysis/cluster/samples/listener.hpp"
#include "analysis/cluster/samples/slots.hpp"
#include "analysis/cluster/samples/window.hpp"
#include "model/telemetry.hpp"

namespace gputally::samples {

/// A stretch while it is being filled.
struct Piece {
  std::int64_t begin_ms = 0;
  std::int64_t end_ms = 0;
  /// The next edge, which it may not pass.
  std::int64_t limit_ms = 0;
  OwnerId owner = kNoOwner;
  /// Whether it lies between `--since` and `--until`.
  bool counts = true;
  std::int64_t sampled_from_ms = INT64_MAX;
  std::int64_t sampled_to_ms = INT64_MIN;
  UsageSummary usage;

  void cover(std::int64_t from_ms, std::int64_t to_ms) {
    sampled_from_ms = std::min(sampled_from_ms, from_ms);
    sampled_to_ms = std::max(sampled_to_ms, to_ms);
  }
  friend bool operator==(const Piece&, const Piece&) = default;
};

/// What a device's series share: the rules that they follow and the totals that they add to.
struct SeriesContext {
  Telemetry& telemetry;
  Device& device;
  /// `--since` and `--until`.
  std::int64_t since_ms;
  std::int64_t until_ms;
  /// Null if no job ran on its node.
  const Edges* node_edges;
  /// By `OwnerId`.
  const std::vector<Edges>& owner_edges;
  const Thresholds& thresholds;
  const Calendar& calendar;
  /// May be null.
  Listener* listener = nullptr;
  std::size_t first_input = 0;
  /// Its model's, or else the last that it reported; 0 if unknown.
  double power_limit_w = 0;
  /// Set once its utilisation or power is seen to come in bursts.
  bool is_in_bursts = false;
  SlotFinder slots;

  ClusterSlot& slot_at(std::int64_t time_ms) { return slots.at(telemetry, time_ms); }
};

/// The ends of one metric's valid readings in a series.
struct Trace {
  struct Reading {
    std::int64_t time_ms = 0;
    std::int64_t value = 0;
    Activity activity = Activity::kUnknown;
    bool is_fresh_start = false;

    friend bool operator==(const Reading&, const Reading&) = default;
  };

  std::optional<Reading> first;
  std::optional<Reading> last;
  /// A longer step is a gap. 0 while no usual step is known.
  std::int64_t longest_step_ms = 0;
  std::int64_t gaps = 0;

  friend bool operator==(const Trace&, const Trace&) = default;
};

/// The energy from one reading of power until a time up to the next. Parts of the step are
/// differences of this, so they add up to the whole trapezoid exactly.
inline std::int64_t metered_until(const Trace::Reading& from, const Trace::Reading& to,
                                  std::int64_t time_ms) {
  // Most steps are not cut, and need no long division.
  if (time_ms == from.time_ms) return 0;
  if (time_ms == to.time_ms) return (from.value + to.value) * (time_ms - from.time_ms);
  const Int128 part_ms = time_ms - from.time_ms;
  return static_cast<std::int64_t>(
      (2 * part_ms * from.value) +
      ((to.value - from.value) * part_ms * part_ms / (to.time_ms - from.time_ms)));
}

/// The same for an energy counter, unless it `was_reset`.
std::int64_t counted_until(const Trace::Reading& from, const Trace::Reading& to,
                           std::int64_t time_ms);
/// A counter starts again when the driver is reloaded. What it lost then is unknown.
bool was_reset(const Trace::Reading& from, const Trace::Reading& to);

/// Sums up samples of one device that come in rising time.
class Series {
 public:
  /// The window's samples are later than all before.
  void add(const Window& window, SeriesContext& context);
  /// Continues with a series that begins after this one ends, as if the two had come as one.
  void append(Series later, SeriesContext& context);

  [[nodiscard]] bool empty() const { return pieces_.empty(); }
  [[nodiscard]] std::int64_t first_ms() const { return pieces_.front().begin_ms; }
  [[nodiscard]] std::int64_t last_ms() const { return pieces_.back().end_ms; }
  /// The usual step between samples; 0 if there is only one.
  [[nodiscard]] std::int64_t step_ms() const { return step_ms_; }
  /// In utilisation or, with none at all, in power or else the counter.
  [[nodiscard]] std::int64_t gaps() const;
  void shrink() { pieces_.shrink_to_fit(); }
  [[nodiscard]] std::vector<Stretch> stretches() const;

  // With these, what a store kept of samples can stand in for them.
  /// Makes the last piece the one that holds `time_ms`, with that owner.
  void reach(std::int64_t time_ms, OwnerId owner, const SeriesContext& context);
  /// Takes the step from a reading to the next, which may cross pieces and slots.
  void hold(const Trace::Reading& from, std::int64_t to_ms, SeriesContext& context);
  /// The last piece must hold the reading.
  void note_xid(const Trace::Reading& reading, SeriesContext& context);
  [[nodiscard]] std::span<Piece> pieces() { return pieces_; }

  /// For sending it to another process.
  auto members() {
    return std::tie(pieces_, step_ms_, util_, power_, counter_, xid_, last_effort_);
  }
  friend bool operator==(const Series&, const Series&) = default;

 private:
  class Adder;
  friend class Relay;

  void bridge(const Series& later, SeriesContext& context);
  void meter(const Trace::Reading& from, const Trace::Reading& to, SeriesContext& context);
  void count_up(const Trace::Reading& from, const Trace::Reading& to, SeriesContext& context);
  template <typename Visit>
  void for_each_part(std::int64_t from_ms, std::int64_t to_ms, SeriesContext& context,
                     const Visit& visit);

  std::vector<Piece> pieces_;
  std::int64_t step_ms_ = 0;
  Trace util_;
  Trace power_;
  Trace counter_;
  Trace xid_;
  /// SM activity or, without that, power: what tells a stall.
  std::optional<Trace::Reading> last_effort_;

  static constexpr std::array kTraces{&Series::util_, &Series::power_, &Series::counter_,
                                      &Series::xid_};
};

}  // namespace gputally::samples
