#include "meter/rates/steps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

namespace gputally::meter {
namespace {

double length_s(const RateStep& step) { return step.end_unix_s - step.begin_unix_s; }

std::span<const RateStep> touching(const Steps& steps, Period period) {
  const auto first = std::ranges::upper_bound(steps, period.begin_s, {}, &RateStep::end_unix_s);
  return {first,
          std::ranges::lower_bound(first, steps.end(), period.end_s, {}, &RateStep::begin_unix_s)};
}

/// The energy in each step as the timeline tells it, and as `mean_w` does where that is silent.
std::vector<double> weights_j(const Steps& steps, std::span<const TimelinePoint> power_w,
                              double mean_w) {
  std::vector<double> all_j;
  for (const RateStep& step : steps) all_j.push_back(mean_w * length_s(step));
  for (const TimelinePoint& point : power_w) {
    const Period span{.begin_s = point.unix_s - point.span_s, .end_s = point.unix_s};
    const bool holds_energy = std::isfinite(point.value) && point.value >= 0 && span.length_s() > 0;
    if (!holds_energy) continue;
    for (const RateStep& step : touching(steps, span)) {
      const double shared_s =
          std::min(span.end_s, step.end_unix_s) - std::max(span.begin_s, step.begin_unix_s);
      all_j[&step - steps.data()] += (point.value - mean_w) * shared_s;
    }
  }
  for (double& each_j : all_j) each_j = std::max(0.0, each_j);
  return all_j;
}

}  // namespace

Steps checked_steps(Steps steps) {
  for (const RateStep& step : steps) {
    if (step.begin_unix_s < step.end_unix_s && std::isfinite(step.per_kwh)) continue;
    throw Error(fmt::format("a rate of {} from {} to {} is impossible", step.per_kwh,
                            step.begin_unix_s, step.end_unix_s),
                "Each step needs a number, and an end after its beginning. Leave out what is "
                "unknown.");
  }
  std::ranges::sort(steps, {}, &RateStep::begin_unix_s);
  const auto overlap = std::ranges::adjacent_find(
      steps, [](const RateStep& a, const RateStep& b) { return a.end_unix_s > b.begin_unix_s; });
  if (overlap == steps.end()) return steps;
  throw Error(fmt::format("two rates hold at {}", std::next(overlap)->begin_unix_s),
              "End each step where the next begins.");
}

Steps cut_to(const Steps& steps, Period period) {
  if (std::isnan(period.length_s()) || period.length_s() <= 0) return {};
  const auto found = touching(steps, period);
  Steps cut(found.begin(), found.end());
  if (cut.empty()) return cut;
  cut.front().begin_unix_s = std::max(cut.front().begin_unix_s, period.begin_s);
  cut.back().end_unix_s = std::min(cut.back().end_unix_s, period.end_s);
  return cut;
}

Steps overlaid(const Steps& lower, const Steps& upper) {
  Steps all = upper;
  for (const Period gap : gaps_in(upper, {.begin_s = -kForEver, .end_s = kForEver}))
    std::ranges::copy(cut_to(lower, gap), std::back_inserter(all));
  std::ranges::sort(all, {}, &RateStep::begin_unix_s);
  return all;
}

std::vector<Period> gaps_in(const Steps& steps, Period period) {
  std::vector<Period> gaps;
  double covered_s = period.begin_s;
  for (const RateStep& step : steps) {
    if (step.begin_unix_s > covered_s)
      gaps.push_back({.begin_s = covered_s, .end_s = step.begin_unix_s});
    covered_s = step.end_unix_s;
  }
  if (covered_s < period.end_s) gaps.push_back({.begin_s = covered_s, .end_s = period.end_s});
  return gaps;
}

std::vector<Charge::Part> share_energy(double energy_j, const Steps& steps,
                                       std::span<const TimelinePoint> power_w) {
  const double mean_w = energy_j / (steps.back().end_unix_s - steps.front().begin_unix_s);
  std::vector<double> weights = weights_j(steps, power_w, mean_w);
  if (std::ranges::max(weights) == 0) std::ranges::transform(steps, weights.begin(), length_s);
  const double whole = std::reduce(weights.begin(), weights.end());
  std::vector<Charge::Part> parts;
  parts.reserve(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i)
    parts.push_back({.step = steps[i], .energy_j = energy_j * (weights[i] / whole)});
  return parts;
}

}  // namespace gputally::meter
