#pragma once

#include <cmath>
#include <numbers>

/// The standard normal distribution.
namespace gputally::tune::normal {

inline double density(double z) {
  return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

inline double chance_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }
inline double chance_above(double z) { return chance_below(-z); }

/// The mean of the values above `z`.
inline double mean_above(double z) { return z > 20 ? z + (1 / z) : density(z) / chance_above(z); }

}  // namespace gputally::tune::normal
