#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/cluster/selection.hpp"

namespace gputally {

struct LimitGroup {
  std::string_view name;
  std::int64_t attempts = 0;
  /// Run time over limit, to four decimals. A run that Slurm let overstay counts as 1.
  Maybe<> median_used_share;
  /// GPU-hours run over GPU-hours asked for.
  Maybe<> gpu_time_used_share;
  std::int64_t timeouts = 0;
  /// Within the window, as the report's total is.
  double timeout_gpu_s = 0;
};

/// How the limits of finished GPU attempts compare with how long they ran.
struct TimeLimits {
  /// The attempts that used a certain tenth of their limit, by how they ended.
  struct Tenth {
    std::int64_t completed = 0;
    std::int64_t timed_out = 0;
    std::int64_t other = 0;
  };
  static constexpr std::size_t kTenths = 10;

  LimitGroup all;
  /// The classes that have attempts, shortest first.
  std::vector<LimitGroup> by_limit;
  std::array<Tenth, kTenths> by_tenth_used;
  /// The finished attempts that are in none of the above, as they have no limit on record.
  std::int64_t without_limit = 0;
  /// False if none of the attempts has a state.
  bool tells_timeouts = false;
};

TimeLimits compare_time_limits(const Selection& selection);

/// The limit to advise: `margin` times the longest run, up to a whole quarter of an hour.
double time_limit_for(double longest_s, double margin);

}  // namespace gputally
