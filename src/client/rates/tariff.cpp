#include "client/rates/tariff.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace gputally {
namespace {

Maybe<> price_at(const Tariff& tariff, double wall_s) {
  const auto days = static_cast<std::int64_t>(std::floor(wall_s / kDay));
  const auto hour = static_cast<std::size_t>((wall_s - (static_cast<double>(days) * kDay)) / kHour);
  // The days count from a Thursday.
  const bool is_weekend = days % 7 == 2 || days % 7 == 3;
  return (is_weekend ? tariff.weekend : tariff.weekday)[date_of(wall_s).month - 1][hour];
}

}  // namespace

std::vector<RateStep> Tariff::steps(Period period) const {
  const double first_s = std::max({period.begin_s, from_s.value_or(0), kDay});
  const double last_s = std::min(period.end_s, *least(until_s, wall_s_of({.year = 2100})));
  std::vector<RateStep> all;
  for (double begin_s = first_s; begin_s < last_s;) {
    const double second_s = std::floor(begin_s);
    const double wall_s = zone.to_wall_s(second_s);
    const double end_s = std::min(last_s, second_s + kHour - std::fmod(wall_s, kHour));
    const Maybe<> price = price_at(*this, wall_s);
    if (!all.empty() && all.back().end_unix_s == begin_s && all.back().per_kwh == price) {
      all.back().end_unix_s = end_s;
    } else if (price) {
      all.push_back({.begin_unix_s = begin_s, .end_unix_s = end_s, .per_kwh = *price});
    }
    begin_s = end_s;
  }
  return all;
}

}  // namespace gputally
