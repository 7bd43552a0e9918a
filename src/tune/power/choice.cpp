#include "tune/power/choice.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/student_t.hpp"
#include "tune/power/statistics.hpp"

namespace gputally {
namespace tune::power {
namespace {

bool is_positive(double number) { return std::isfinite(number) && number > 0; }

bool is_possible_error(std::optional<double> error) {
  return !error || (std::isfinite(*error) && *error >= 0);
}

/// The standard errors in each of `count` intervals that all hold with 95% confidence, after
/// Bonferroni. The errors come from a handful of visits, so the tails are Student's.
double errors_in_margin(std::size_t count) {
  constexpr std::size_t kFreedom = 10;
  return student_t(1 - (0.05 / static_cast<double>(std::max<std::size_t>(count, 1))), kFreedom);
}

/// Of `a / b - 1`. The margin is that of the ratio's upper side, which is the wider.
Interval change(double a, std::optional<double> a_error, double b, std::optional<double> b_error,
                double errors) {
  Interval interval{.value = (a / b) - 1};
  if (a_error && b_error)
    interval.margin = a / b * std::expm1(errors * std::hypot(*a_error / a, *b_error / b));
  return interval;
}

}  // namespace

void check(const PowerObjective& objective) {
  if (std::isnan(objective.eta) || objective.eta < 0 || objective.eta > 1) {
    throw Error(fmt::format("{} is no eta", objective.eta),
                "Give a number from 0, which counts only time, to 1, which counts only energy.");
  }
  if (!std::isfinite(objective.max_slowdown) || objective.max_slowdown < 0) {
    throw Error(fmt::format("{} is no bound on slowdown", objective.max_slowdown),
                "Give a fraction of 0 or more, such as 0.05 for 5%.");
  }
}

void check(const std::vector<PowerPoint>& points) {
  if (points.empty()) throw Error("no power limit has been measured", "Give at least one.");
  for (const PowerPoint& point : points) {
    if (!is_positive(point.limit_w) || !is_positive(point.time_s) || !is_positive(point.energy_j) ||
        !is_possible_error(point.time_error_s) || !is_possible_error(point.energy_error_j)) {
      throw Error(fmt::format("{} s and {} J at {} W is no measurement", point.time_s,
                              point.energy_j, point.limit_w),
                  "Give a limit, a time and an energy above 0, and no error below 0.");
    }
  }
}

const PowerPoint* point_at(const std::vector<PowerPoint>& points, double limit_w) {
  const auto found = std::ranges::find(points, limit_w, &PowerPoint::limit_w);
  return found == points.end() ? nullptr : &*found;
}

const PowerPoint& highest_point(const std::vector<PowerPoint>& points) {
  return *std::ranges::max_element(points, {}, &PowerPoint::limit_w);
}

double cautious_time_ratio(const PowerPoint& point, const PowerPoint& baseline) {
  if (point.limit_w == baseline.limit_w) return 1;
  const double error = std::hypot(point.time_error_s.value_or(0) / point.time_s,
                                  baseline.time_error_s.value_or(0) / baseline.time_s);
  return point.time_s / baseline.time_s * std::exp(kBoundErrors * error);
}

}  // namespace tune::power

std::string_view name_of(PowerGoal goal) {
  switch (goal) {
    case PowerGoal::kEnergy:
      return "energy";
    case PowerGoal::kTime:
      return "time";
    case PowerGoal::kCost:
      return "cost";
    case PowerGoal::kSlowdown:
      return "slowdown";
  }
  return {};
}

double power_cost(const PowerObjective& objective, const PowerPoint& point, double full_power_w) {
  if (objective.goal == PowerGoal::kTime) return point.time_s;
  if (objective.goal != PowerGoal::kCost) return point.energy_j;
  return (objective.eta * point.energy_j) + ((1 - objective.eta) * full_power_w * point.time_s);
}

PowerPoint choose_power_limit(const PowerObjective& objective,
                              const std::vector<PowerPoint>& points, int gpus,
                              std::optional<double> full_power_w) {
  tune::power::check(objective);
  tune::power::check(points);
  const PowerPoint& highest = tune::power::highest_point(points);
  const double power_w = full_power_w.value_or(highest.limit_w * gpus);
  if (!tune::power::is_positive(power_w)) {
    throw Error(fmt::format("{} W is not what the GPUs may draw", power_w),
                "Give at least one GPU, and a power above 0.");
  }
  std::vector<PowerPoint> allowed = points;
  if (objective.goal == PowerGoal::kSlowdown) {
    std::erase_if(allowed, [&](const PowerPoint& point) {
      return tune::power::cautious_time_ratio(point, highest) > 1 + objective.max_slowdown;
    });
  }
  return std::ranges::min(
      allowed, {}, [&](const PowerPoint& point) { return power_cost(objective, point, power_w); });
}

PowerPoint lowest_power_limit_within(double factor, const std::vector<PowerPoint>& points) {
  if (std::isnan(factor) || factor < 1) {
    throw Error(fmt::format("{} is no factor of slowdown", factor),
                "Give 1 or more, such as 1.05 for 5%.");
  }
  tune::power::check(points);
  PowerPoint lowest = tune::power::highest_point(points);
  const double allowed_s = factor * lowest.time_s;
  for (const PowerPoint& point : points) {
    if (point.time_s <= allowed_s && point.limit_w < lowest.limit_w) lowest = point;
  }
  return lowest;
}

PowerEffect power_effect(const PowerPoint& chosen, const PowerPoint& baseline, std::size_t rivals) {
  using tune::power::change;
  tune::power::check({chosen, baseline});
  if (chosen.limit_w == baseline.limit_w)
    return {.energy_saving = {.margin = 0}, .slowdown = {.margin = 0}};
  const double errors = tune::power::errors_in_margin(rivals);
  const Interval energy = change(chosen.energy_j, chosen.energy_error_j, baseline.energy_j,
                                 baseline.energy_error_j, errors);
  return {.energy_saving = {.value = -energy.value, .margin = energy.margin},
          .slowdown = change(chosen.time_s, chosen.time_error_s, baseline.time_s,
                             baseline.time_error_s, errors)};
}

}  // namespace gputally
