#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <gputally/error.hpp>
#include <gputally/stability.hpp>

#include "base/student_t.hpp"

namespace gputally {
namespace {

Stability judge(std::span<const double> values, const StoppingRule& rule) {
  Stability result{.trials = values.size()};
  if (values.empty()) return result;
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  result.mean = mean;
  if (values.size() < 2) return result;

  double value_squares = 0;
  double place_squares = 0;
  double products = 0;
  for (double place = -(count - 1) / 2; const double value : values) {
    value_squares += (value - mean) * (value - mean);
    place_squares += place * place;
    products += place * (value - mean);
    place += 1;
  }
  const double allowed = rule.tolerance * std::abs(mean);
  result.margin = student_t(rule.confidence, values.size() - 1) *
                  std::sqrt(value_squares / (count - 1) / count);
  if (values.size() > 2) {
    const double slope = products / place_squares;
    const double residual = std::max(0.0, value_squares - (slope * products));
    const double slope_margin = student_t(rule.confidence, values.size() - 2) *
                                std::sqrt(residual / (count - 2) / place_squares);
    result.is_drifting = std::abs(slope) > slope_margin && std::abs(slope) * (count - 1) > allowed;
  }
  // All zeros are what a counter that never moved gives, and tell nothing.
  result.is_stable = values.size() >= rule.min_trials && mean != 0 && *result.margin <= allowed &&
                     !result.is_drifting;
  return result;
}

void check(const StoppingRule& rule) {
  if (!std::isfinite(rule.tolerance) || rule.tolerance <= 0 || rule.tolerance >= 1) {
    throw Error(fmt::format("{} is no tolerance", rule.tolerance),
                "Give a part of the mean between 0 and 1, such as 0.02 for 2%.");
  }
  if (!std::isfinite(rule.confidence) || rule.confidence <= 0 || rule.confidence >= 1) {
    throw Error(fmt::format("{} is no confidence", rule.confidence),
                "Give a chance between 0 and 1, such as 0.95.");
  }
  if (rule.min_trials < 3) {
    throw Error(fmt::format("{} trials cannot show a drift", rule.min_trials),
                "Ask for at least 3.");
  }
}

}  // namespace

Stability stability_of(std::span<const double> values, const StoppingRule& rule) {
  check(rule);
  for (const double value : values) {
    if (!std::isfinite(value))
      throw Error(fmt::format("{} is no measurement", value), "Leave out the missing values.");
  }
  const Stability all = judge(values, rule);
  if (!all.is_drifting) return all;
  // A GPU that is warming up drifts at first. Trying no other cut keeps luck from choosing one.
  const Stability later = judge(values.last(values.size() / 2), rule);
  return later.trials >= rule.min_trials && !later.is_drifting ? later : all;
}

}  // namespace gputally
