#pragma once

#include <cstdint>
#include <vector>

#include "analysis/cluster/samples/series.hpp"
#include "analysis/cluster/samples/window.hpp"

namespace gputally::samples {

/// Series shorter than this, on average, would take memory by the sample and tell no usual step.
inline constexpr std::int64_t kRowsInSeries = 32;
/// A few short series may come first by chance.
inline constexpr std::size_t kSeriesToJudge = 64;

/// From `first_ms` to `last_ms`, both included.
struct TimeRange {
  std::int64_t first_ms = INT64_MIN;
  std::int64_t last_ms = INT64_MAX;

  friend bool operator==(const TimeRange&, const TimeRange&) = default;
};

/// All the samples of one device. They may come in many series, in any order, as a trace that is
/// kept by job has them. Only where series overlap must the rows be sorted first.
class Track {
 public:
  /// What tells whether the rows are in too much disorder to go on.
  struct Tally {
    std::int64_t rows = 0;
    /// Beyond `kRowsInSeries` for each series, when one ended; never above 0.
    std::int64_t least_spare_rows = 0;
    bool has_gone_back = false;
    bool has_given_up = false;
  };

  explicit Track(SeriesContext context) : context_(context) {}

  void add(Rows rows);
  void end_series();
  void prefetch(std::size_t rows) const { window_.prefetch(rows); }

  /// The times at which series overlap, in order. If there are any, the track is of no further use.
  [[nodiscard]] std::vector<TimeRange> tangles();
  /// Joins the series, and gives the device its stretches.
  void finish();

  [[nodiscard]] const Repeats& repeats() const { return repeats_; }
  SeriesContext& context() { return context_; }

 private:
  friend class Relay;

  [[nodiscard]] bool are_newcomers(const Rows& rows) const;
  [[nodiscard]] bool may_leave_room(const Rows& rows) const;
  [[nodiscard]] bool is_in_splinters() const;
  void admit(Rows& rows);
  void add_window();

  SeriesContext context_;
  Window window_;
  Series open_;
  std::vector<Series> ended_;
  Repeats repeats_;
  Tally tally_;
  std::size_t input_ = 0;
};

}  // namespace gputally::samples
