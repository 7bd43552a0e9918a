#pragma once

#include <limits>
#include <span>
#include <vector>

#include <gputally/rates.hpp>

#include "base/time.hpp"

/// Arithmetic on steps that are in order and do not overlap.
namespace gputally::meter {

inline constexpr double kForEver = std::numeric_limits<double>::infinity();

using Steps = std::vector<RateStep>;

/// Puts a caller's steps in order. Throws `Error` if one is impossible, or two overlap.
Steps checked_steps(Steps steps);

Steps cut_to(const Steps& steps, Period period);

/// `upper`, and `lower` wherever `upper` has a gap.
Steps overlaid(const Steps& lower, const Steps& upper);

/// `steps` lie within `period`.
std::vector<Period> gaps_in(const Steps& steps, Period period);

/// Shares `energy_j` among steps that have no gap, by the power in each.
std::vector<Charge::Part> share_energy(double energy_j, const Steps& steps,
                                       std::span<const TimelinePoint> power_w);

}  // namespace gputally::meter
