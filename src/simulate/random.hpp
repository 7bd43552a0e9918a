#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/split_mix.hpp"

namespace gputally::simulate {

/// A distribution given by its least value, quartiles, 95th percentile and greatest value.
using Quantiles = std::array<std::int64_t, 6>;

/// SplitMix64 under a few distributions. All is done in whole numbers, because the standard
/// library's distributions and logarithms differ between platforms. Draw at most once in an
/// expression: compilers evaluate operands in different orders.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// From 0 up to, but without, `count`.
  std::int64_t below(std::int64_t count) {
    return static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(count));
  }
  /// Both ends included.
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + below(high - low + 1); }
  bool percent(std::int64_t chance) { return below(100) < chance; }

  /// As `below`, but the first twentieth of the values takes about two draws in five.
  std::int64_t skewed_below(std::int64_t count) {
    constexpr std::int64_t kSteps = 1 << 12;
    const std::int64_t step = below(kSteps);
    return count * step * step * step / (kSteps * kSteps * kSteps);
  }

  std::int64_t from(const Quantiles& quantiles) {
    constexpr std::array kPercentiles{0, 25, 50, 75, 95, 100};
    const std::int64_t percentile = below(100);
    std::size_t upper = 1;
    while (percentile >= kPercentiles.at(upper)) ++upper;
    return between(quantiles.at(upper - 1), quantiles.at(upper));
  }

  template <typename T, std::size_t kSize>
  const T& one_of(const std::array<T, kSize>& choices) {
    return choices.at(below(kSize));
  }

 private:
  std::uint64_t next() { return split_mix(state_); }

  std::uint64_t state_;
};

}  // namespace gputally::simulate
