#pragma once

#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

namespace gputally::predict::reading {

/// A tensor's shape. In doubles, so that no product of sizes overflows.
using Axes = std::vector<double>;

inline double elements_of(std::span<const double> axes) {
  return std::accumulate(axes.begin(), axes.end(), 1.0, std::multiplies());
}

inline bool is_whole_size(double number) { return number >= 1 && number == std::floor(number); }

}  // namespace gputally::predict::reading
