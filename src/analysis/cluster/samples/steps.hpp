#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace gputally::samples {

/// A step of more than this many usual ones is a gap.
inline constexpr std::int64_t kStepsInGap = 5;
/// Two samples that lie years apart, as after a clock was reset, are no pace of years.
inline constexpr std::int64_t kLongestUsualStepMs = 86'400'000;
/// Fewer steps than this are no reason to change an estimate of the usual one.
inline constexpr std::size_t kStepsToJudge = 8;

struct Pace {
  /// 0 if there is no step.
  std::int64_t usual_step_ms = 0;
  std::int64_t longest_step_ms = 0;
  /// The samples come in bursts, as from two monitors, and the usual step is that between bursts.
  bool is_in_bursts = false;
};

/// Of up to a window of rising times. The usual step is their median, unless longer steps are too
/// many or too regular to be gaps.
Pace pace_of(std::span<const std::int64_t> times_ms);

}  // namespace gputally::samples
