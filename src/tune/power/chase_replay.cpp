#include <algorithm>
#include <cmath>

#include <gputally/power_choice.hpp>

#include "base/time.hpp"
#include "tune/power/chase.hpp"
#include "tune/power/choice.hpp"

namespace gputally {
namespace {

void check_replayed(const std::vector<RateStep>& rates) {
  constexpr double kLongestS = 20 * 366 * kDay;
  if (rates.empty()) throw Error("there are no rates to replay", "Give rates by time.");
  double end_s = 0;
  for (const RateStep& step : rates) {
    const bool is_sound = std::isfinite(step.per_kwh) && step.begin_unix_s >= end_s &&
                          step.end_unix_s > step.begin_unix_s;
    if (!is_sound) {
      throw Error("the rates to replay overlap, or are no numbers",
                  "Give them in order of time, as `Rates::steps` does.");
    }
    end_s = step.end_unix_s;
  }
  if (end_s - rates.front().begin_unix_s > kLongestS || end_s > 1e11)
    throw Error("the rates to replay span more than 20 years", "Give a shorter stretch of them.");
}

std::vector<RateStep> cut_rates(const std::vector<RateStep>& rates, double begin_s, double end_s) {
  std::vector<RateStep> cut;
  for (auto step = std::ranges::upper_bound(rates, begin_s, {}, &RateStep::end_unix_s);
       step != rates.end() && step->begin_unix_s < end_s; ++step) {
    cut.push_back({.begin_unix_s = std::max(begin_s, step->begin_unix_s),
                   .end_unix_s = std::min(end_s, step->end_unix_s),
                   .per_kwh = step->per_kwh});
  }
  return cut;
}

}  // namespace

ChaseReport replay_chase(const std::vector<PowerPoint>& points, const std::vector<RateStep>& rates,
                         double max_slowdown) {
  using namespace tune::power;
  check(PowerObjective{.max_slowdown = max_slowdown});
  check(points);
  check_replayed(rates);
  Chase chase([&](double begin_s, double end_s) { return cut_rates(rates, begin_s, end_s); },
              /*sees_present=*/false);
  const PowerPoint& baseline = highest_point(points);
  chase.use(gears_of(points, baseline, baseline.limit_w, max_slowdown));
  const double end_s = rates.back().end_unix_s;
  chase.limit_w(rates.front().begin_unix_s);
  while (chase.period_end_unix_s() < end_s) {
    // As a running job would, it asks shortly before each period and again as that begins.
    const double next_s = *chase.period_end_unix_s();
    chase.limit_w(next_s - 0.01);
    chase.limit_w(next_s);
  }
  chase.limit_w(end_s);
  return chase.report();
}

}  // namespace gputally
