#include "meter/segment.hpp"

#include <algorithm>
#include <cmath>

namespace gputally::meter {
namespace {

/// More than the usual 2, because successive readings of a periodic load are not independent.
constexpr double kDeviations = 2.5;

/// How far the energy in `part_s` of a segment can be from its even share. The part may have drawn
/// anything that the device can; the rest is taken to have kept within the range seen lately.
double unevenness_j(const Segment& segment, double part_s) {
  const double rest_s = segment.length_s() - part_s;
  const double mean_w = segment.mean_w();
  const double blur_w = mean_w * segment.blur();
  const double more_j =
      std::min(part_s * (segment.ceiling_w - mean_w), rest_s * (mean_w - blur_w - segment.low_w));
  const double less_j = std::min(part_s * mean_w, rest_s * (segment.high_w - mean_w - blur_w));
  return std::max({more_j, less_j, 0.0});
}

/// An error in a tick's time moves the ends of a long window, and scales the power in a short one.
double timing_j(const Segment& first, const Segment& last, double energy_j) {
  const double moved_j =
      (first.mean_w() * first.timing_error_s) + (last.mean_w() * last.timing_error_s);
  const double scaled_j = (energy_j * std::max(first.blur(), last.blur())) +
                          (std::abs(first.mean_w() - last.mean_w()) * last.timing_error_s);
  return std::min(moved_j, scaled_j);
}

}  // namespace

Estimate estimate(const Segment& first, double begin_s, const Segment& last, double end_s) {
  Estimate result{.totals = last.totals_at(end_s).plus(first.totals_at(begin_s), -1)};
  result.totals.energy_j = std::max(result.totals.energy_j, 0.0);
  const double uneven_j =
      first.begin_s == last.begin_s
          ? unevenness_j(first, end_s - begin_s)
          : unevenness_j(first, first.end_s - begin_s) + unevenness_j(last, end_s - last.begin_s);
  result.uncertainty_j = uneven_j + timing_j(first, last, result.totals.energy_j) +
                         (kDeviations * std::sqrt(std::max(result.totals.variance_j2, 0.0)));
  return result;
}

}  // namespace gputally::meter
