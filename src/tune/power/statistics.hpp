#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "tune/normal.hpp"

namespace gputally::tune::power {

constexpr double squared(double x) { return x * x; }

/// Rounds down to one of the values, which may not be empty. The median of two is thus the lesser,
/// which suits times: what disturbs a step makes it longer.
inline double quantile(std::vector<double> values, double fraction) {
  const auto place = static_cast<std::ptrdiff_t>(fraction * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, values.begin() + place);
  return values[place];
}

/// A normal belief about a number.
struct Belief {
  double mean = 0;
  double variance = 0;

  [[nodiscard]] double error() const { return std::sqrt(std::max(variance, 1e-18)); }
  [[nodiscard]] double chance_below(double bound) const {
    return normal::chance_below((bound - mean) / error());
  }
  /// The mean of max(0, the number).
  [[nodiscard]] double expected_excess() const {
    const double z = mean / error();
    return error() * ((z * normal::chance_below(z)) + normal::density(z));
  }
};

}  // namespace gputally::tune::power
