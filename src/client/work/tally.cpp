#include "client/work/tally.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace gputally::work {
namespace {

/// The part of a count that may rest on a guess across a long step.
constexpr double kMostDoubt = 0.01;
/// A process's start is known only to the second.
constexpr double kStartErrorS = 1;

}  // namespace

void Tally::add_page(double time_s, const Page& page) {
  if (points_.empty()) begin(time_s, page);
  // A new server can pass the old one's count between two readings.
  bool was_reset = page.process_start_unix_s > process_start_s_ &&
                   page.process_start_unix_s > points_.back().time_s - kStartErrorS;
  if (was_reset) by_series_.clear();

  double total = points_.back().total;
  for (const auto& [series, value] : page.by_series) {
    double& before = by_series_[series];
    was_reset = was_reset || value < before;
    total += value < before ? value : value - before;
    before = value;
  }
  // A series that is left out for a while must not count in full when it is back.
  if (by_series_.size() > 2 * kMostSeries) by_series_ = page.by_series;
  add_point({.time_s = time_s, .total = total});
  if (was_reset) ++resets_;
  if (!page.metric.empty()) metric_ = page.metric;
  process_start_s_ = page.process_start_unix_s;
  refused_s_ = {};
}

/// Decides whether what the server first shows was done before the tally began, or since.
void Tally::begin(double time_s, const Page& page) {
  const bool is_young = page.process_start_unix_s
                            ? page.process_start_unix_s >= setting_.begin_s - kStartErrorS
                            : setting_.is_local && refused_s_;
  const bool is_new =
      (has_failed_ && is_young) ||
      std::ranges::all_of(page.by_series, [](const auto& series) { return series.second == 0; });
  if (!is_new) by_series_ = page.by_series;
  const bool is_start_unknown = has_failed_ && !is_new;
  add_point({.time_s = is_start_unknown ? time_s : setting_.begin_s});
  if (is_new && refused_s_) add_point({.time_s = *refused_s_});
}

void Tally::add_refusal(double time_s) {
  has_failed_ = true;
  refused_s_ = time_s;
}

void Tally::add_failure() {
  has_failed_ = true;
  refused_s_ = {};
}

void Tally::add_point(Point point) {
  const std::size_t count = points_.size();
  if (count > 0) point.time_s = std::max(point.time_s, points_.back().time_s);
  if (count >= 2 && points_[count - 2].total == point.total) points_.pop_back();
  points_.push_back(point);
  if (points_.size() <= setting_.most_points) return;

  // The older half is thinned evenly in time, so no step grows beyond a small part of the whole.
  const auto middle = points_.begin() + (std::ssize(points_) / 2);
  const double step_s =
      4 * (middle->time_s - points_.front().time_s) / static_cast<double>(points_.size());
  auto kept = points_.begin();
  for (auto each = std::next(kept); each != middle; ++each) {
    if (each->time_s - kept->time_s > step_s) *++kept = *each;
  }
  points_.erase(std::next(kept), middle);
}

Maybe<> Tally::total() const { return metric_.empty() ? Maybe<>{} : points_.back().total; }

Maybe<> Tally::last_answer_s() const { return points_.empty() ? Maybe<>{} : points_.back().time_s; }

Tally::Guess Tally::total_at(double time_s) const {
  const auto after = std::ranges::upper_bound(points_, time_s, {}, &Point::time_s);
  if (after == points_.begin()) return {.total = after->total};
  const Point& before = *std::prev(after);
  if (after == points_.end() || before.time_s == time_s) return {.total = before.total};
  const double step_s = after->time_s - before.time_s;
  return {.total = std::lerp(before.total, after->total, (time_s - before.time_s) / step_s),
          .doubt = step_s > setting_.longest_step_s ? after->total - before.total : 0};
}

Maybe<> Tally::between(double begin_s, double end_s) const {
  // A window is often begun just before its counter is made.
  constexpr double kLeewayS = 0.1;
  if (metric_.empty() || !(begin_s <= end_s) || begin_s < points_.front().time_s - kLeewayS)
    return {};
  const double last_s = points_.back().time_s;
  const bool has_gone_meanwhile = refused_s_ && begin_s < last_s;
  if (end_s > last_s && !has_gone_meanwhile) return {};
  const Guess first = total_at(begin_s);
  const Guess last = total_at(end_s);
  const double count = last.total - first.total;
  return first.doubt + last.doubt <= kMostDoubt * count ? count : Maybe<>{};
}

}  // namespace gputally::work
