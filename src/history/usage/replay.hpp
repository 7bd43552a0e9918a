#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "analysis/cluster/samples/series.hpp"
#include "history/usage/day.hpp"

namespace gputally::history {

/// What the replays of all devices add to, besides the telemetry.
struct ReplayTotals {
  /// By metric and bin.
  std::array<std::vector<std::int64_t>, kMetricCount> counts;
  /// An edge within the period, or one of its own, fell inside a cell, which was split by time.
  bool has_cut_cells = false;
  bool has_cut_ends = false;
  /// Metrics that came in different imports were matched by time.
  bool has_matched_metrics = false;
  std::int64_t readings = 0;
  /// A day that counts in part gives its whole distribution, scaled. At most so many are wrong.
  std::int64_t cut_readings = 0;

  void merge(const ReplayTotals& other);
  /// Whether they are too few to move a quantile by more than five ranks in a hundred.
  [[nodiscard]] bool has_distributions() const { return 20 * cut_readings <= readings; }
  void fill_sketches(Telemetry& telemetry) const;
};

/// Makes of one device's days the stretches that its samples would have made.
class Replay {
 public:
  Replay(samples::SeriesContext context, ReplayTotals& totals,
         std::function<OwnerId(std::int64_t tag)> owner_of);

  /// Days come in order.
  void add(Day day);
  /// Gives the device its stretches.
  void finish();

 private:
  /// A time of one activity.
  struct Run {
    std::int64_t begin_ms = 0;
    std::int64_t end_ms = 0;
    std::int64_t state = state::kUnknown;
  };
  /// A step from one span to the next that is no gap.
  struct Seam {
    SpanEnd from;
    SpanEnd to;
  };
  struct Trail {
    std::optional<SpanEnd> last;
    std::int64_t gaps = 0;
  };

  void place_owners(const Day& day);
  void judge_loose_readings(std::vector<Span>& spans, std::size_t channel) const;
  /// Counts the gaps, too.
  std::vector<Seam> seams_of(const Day& day, std::size_t channel);
  std::vector<Run> runs_of(const Day& day, std::size_t channel);
  void find_runs(const Day& day);
  void settle_doubts(const Day& day);
  void add_energy(Day& day);
  void add_energy(const Cell& cell);
  /// These two give how many of the readings count.
  std::int64_t add_readings(const Cell& cell, std::size_t channel);
  std::int64_t add_part(samples::Piece& piece, const Cell& part, std::size_t channel);
  void note_cut(std::span<const samples::Piece> pieces, bool is_of_jobs);
  void add_bins(const Channel& channel, std::size_t metric, std::int64_t counted);

  /// The parts of a time in which readings with that tag can have been taken; never none.
  [[nodiscard]] std::vector<Run> runs_under(std::int64_t tag, std::int64_t begin_ms,
                                            std::int64_t end_ms) const;
  static std::int64_t length_before_ms(std::span<const Run> runs, std::int64_t time_ms);
  /// From the piece that holds the first time to that which holds the last.
  std::span<samples::Piece> pieces_over(std::int64_t first_ms, std::int64_t last_ms);

  samples::SeriesContext context_;
  ReplayTotals& totals_;
  std::function<OwnerId(std::int64_t)> owner_of_;
  samples::Series series_;
  std::array<Trail, kChannelCount> trails_;
  std::vector<std::int64_t> steps_ms_;
  /// Of the day in hand, and of the step that leads into it.
  std::vector<Run> runs_;
  /// Whether some of them were found to be stalled only now.
  bool has_late_stalls_ = false;
  std::int64_t held_until_ms_ = INT64_MIN;
};

}  // namespace gputally::history
