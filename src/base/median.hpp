#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#include "base/maybe.hpp"

namespace gputally {

/// Of an even count, the mean of the middle two. Missing if there are none.
template <typename Number>
Maybe<> median(std::vector<Number> values) {
  if (values.empty()) return {};
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  const Number below = values.size() % 2 == 1 ? *middle : *std::max_element(values.begin(), middle);
  return (static_cast<double>(below) + static_cast<double>(*middle)) / 2;
}

}  // namespace gputally
