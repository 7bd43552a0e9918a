#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "base/split_mix.hpp"

namespace gputally::batch {

/// SplitMix64. A seed has many streams, so that a run's draws need no stored state.
class Draws {
 public:
  Draws(std::uint64_t seed, std::uint64_t stream) : state_(seed) { state_ = next() ^ stream; }

  std::size_t below(std::size_t count) { return next() % count; }

  /// Box and Muller's method.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  /// Never 0.
  double uniform() { return static_cast<double>((next() >> 11) + 1) * 0x1p-53; }

  std::uint64_t next() { return split_mix(state_); }

  std::uint64_t state_;
};

}  // namespace gputally::batch
