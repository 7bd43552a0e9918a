#pragma once

#include <cstdint>
#include <vector>

#include "analysis/cluster/samples/series.hpp"
#include "analysis/cluster/samples/window.hpp"

namespace gputally::samples {

/// From `first_ms` to `last_ms`, both included.
struct TimeRange {
  std::int64_t first_ms = INT64_MIN;
  std::int64_t last_ms = INT64_MAX;
};

/// All the samples of one device. They may come in many series, in any order, as a trace that is
/// kept by job has them. Only where series overlap must the rows be sorted first.
class Track {
 public:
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
  [[nodiscard]] bool may_leave_room(const Rows& rows) const;
  [[nodiscard]] bool is_in_splinters() const;
  void add_window();

  SeriesContext context_;
  Window window_;
  Series open_;
  std::vector<Series> ended_;
  Repeats repeats_;
  std::int64_t rows_ = 0;
  std::size_t input_ = 0;
  bool has_gone_back_ = false;
  bool has_given_up_ = false;
};

}  // namespace gputally::samples
