#include "analysis/cluster/samples/steps.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "analysis/cluster/samples/window.hpp"
#include "base/vectorised.hpp"

namespace gputally::samples {
namespace {

/// Fewer steps than this cannot show that a quarter of them being long is a habit.
constexpr std::size_t kStepsToShowBursts = 16;
/// This many alike in a row are a pace of their own, as after the interval was changed.
constexpr std::size_t kStepsInPace = 4;

std::int64_t slowest_pace_ms(std::span<const std::int64_t> steps_ms) {
  std::int64_t slowest_ms = 0;
  for (std::size_t first = 0; first + kStepsInPace <= steps_ms.size(); ++first) {
    const auto [shortest_ms, longest_ms] =
        std::ranges::minmax(steps_ms.subspan(first, kStepsInPace));
    if (4 * longest_ms <= 5 * shortest_ms) slowest_ms = std::max(slowest_ms, shortest_ms);
  }
  return slowest_ms;
}

std::int64_t ranked(std::span<std::int64_t> steps_ms, std::size_t rank) {
  std::ranges::nth_element(steps_ms, steps_ms.begin() + static_cast<std::ptrdiff_t>(rank));
  return steps_ms[rank];
}

/// Most windows have a step that more than half of them share, or only even ones. For the others,
/// the usual step is left at 0. `Step` must hold the time from the first to the last.
template <typename Step>
Pace plain_pace(std::span<const std::int64_t> times_ms) {
  std::array<Step, Window::kRows> steps_ms;  // NOLINT(*-member-init): filled below
  const std::size_t steps = times_ms.size() - 1;
  Step shortest_ms = std::numeric_limits<Step>::max();
  Step longest_ms = 0;
  for (std::size_t at = 0; at < steps; ++at) {
    const auto step_ms = static_cast<Step>(times_ms[at + 1] - times_ms[at]);
    steps_ms[at] = step_ms;
    shortest_ms = std::min(shortest_ms, step_ms);
    longest_ms = std::max(longest_ms, step_ms);
  }
  Pace pace{.longest_step_ms = longest_ms};
  if (longest_ms > kStepsInGap * shortest_ms) return pace;
  std::uint32_t shortest_steps = 0;
  for (std::size_t at = 0; at < steps; ++at) shortest_steps += steps_ms[at] == shortest_ms ? 1 : 0;
  const std::int64_t mean_ms = (times_ms.back() - times_ms.front()) / static_cast<Step>(steps);
  if (2 * std::size_t{shortest_steps} > steps) {
    pace.usual_step_ms = shortest_ms;
  } else if (2 * mean_ms <= 3 * std::int64_t{shortest_ms}) {
    pace.usual_step_ms = mean_ms;
  }
  return pace;
}

GPUTALLY_VECTORISED Pace plain_pace_of(std::span<const std::int64_t> times_ms) {
  return times_ms.back() - times_ms.front() <= INT32_MAX ? plain_pace<std::int32_t>(times_ms)
                                                         : plain_pace<std::int64_t>(times_ms);
}

Pace ranked_pace(std::span<const std::int64_t> times_ms, Pace plain) {
  std::array<std::int64_t, Window::kRows> storage{};
  const std::span steps_ms = std::span(storage).first(times_ms.size() - 1);
  std::ranges::transform(times_ms.subspan(1), times_ms, steps_ms.begin(), std::minus{});
  const std::int64_t slowest_ms = slowest_pace_ms(steps_ms);
  // The lower median: of two steps, the longer is the one that may be a gap.
  const std::int64_t median_ms = ranked(steps_ms, (steps_ms.size() - 1) / 2);
  if (slowest_ms > kStepsInGap * median_ms)
    return {.usual_step_ms = slowest_ms, .longest_step_ms = plain.longest_step_ms};
  const std::int64_t quartile_ms = ranked(steps_ms, 3 * (steps_ms.size() - 1) / 4);
  const bool is_in_bursts =
      steps_ms.size() >= kStepsToShowBursts && quartile_ms > kStepsInGap * median_ms;
  return {.usual_step_ms = is_in_bursts ? quartile_ms : median_ms,
          .longest_step_ms = plain.longest_step_ms,
          .is_in_bursts = is_in_bursts};
}

}  // namespace

Pace pace_of(std::span<const std::int64_t> times_ms) {
  if (times_ms.size() < 2) return {};
  Pace pace = plain_pace_of(times_ms);
  if (pace.usual_step_ms == 0) pace = ranked_pace(times_ms, pace);
  pace.usual_step_ms = std::min(pace.usual_step_ms, kLongestUsualStepMs);
  return pace;
}

}  // namespace gputally::samples
