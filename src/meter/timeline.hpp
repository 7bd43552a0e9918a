#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include <gputally/measurement.hpp>

namespace gputally::meter {

/// A series in bounded memory. The newest points are kept whole; older ones are merged into means
/// over spans that double as the series grows. Merging keeps value times span, and so energy.
class Timeline {
 public:
  explicit Timeline(std::size_t points) : capacity_(points) {}

  /// A point without a span is a single reading.
  void add(double end_s, double span_s, double value);
  /// `unix_offset_s` brings the times that were added to Unix time.
  [[nodiscard]] std::vector<TimelinePoint> points(double unix_offset_s) const;

 private:
  struct Point {
    double end_s = 0;
    double value = 0;
    double span_s = 0;
    /// 0 if it is made of spans.
    double readings = 0;
  };

  void retire(const Point& point);

  std::size_t capacity_;
  std::deque<Point> recent_;
  std::vector<Point> older_;
  /// An older point takes in its successors until they end this long after it began.
  double older_span_s_ = 0;
};

}  // namespace gputally::meter
