#include "meter/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gputally::meter {

void Timeline::add(double end_s, double span_s, double value) {
  recent_.push_back(
      {.end_s = end_s, .value = value, .span_s = span_s, .readings = span_s > 0 ? 0.0 : 1.0});
  if (recent_.size() <= capacity_) return;
  retire(recent_.front());
  recent_.pop_front();
  if (older_.size() <= capacity_) return;

  const double whole_s = older_.back().end_s - (older_.front().end_s - older_.front().span_s);
  older_span_s_ = std::max(2 * older_span_s_, 3 * whole_s / static_cast<double>(capacity_));
  for (const Point& point : std::exchange(older_, {})) retire(point);
}

void Timeline::retire(const Point& point) {
  if (older_.empty() ||
      point.end_s - (older_.back().end_s - older_.back().span_s) > older_span_s_) {
    older_.push_back(point);
    return;
  }
  Point& last = older_.back();
  if (last.readings > 0) {
    last.readings += point.readings;
    last.span_s += point.end_s - last.end_s;
    last.value = std::lerp(last.value, point.value, point.readings / last.readings);
  } else {
    // Unobserved time between two spans holds no energy, so it is no part of their span.
    last.span_s += point.span_s;
    last.value = std::lerp(last.value, point.value, point.span_s / last.span_s);
  }
  last.end_s = point.end_s;
}

std::vector<TimelinePoint> Timeline::points(double unix_offset_s) const {
  std::vector<TimelinePoint> all;
  all.reserve(older_.size() + recent_.size());
  const auto add_point = [&](const Point& point) {
    all.push_back(
        {.unix_s = point.end_s + unix_offset_s, .span_s = point.span_s, .value = point.value});
  };
  std::ranges::for_each(older_, add_point);
  std::ranges::for_each(recent_, add_point);
  return all;
}

}  // namespace gputally::meter
