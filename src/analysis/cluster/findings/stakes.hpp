#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/cluster/periods.hpp"
#include "analysis/cluster/selection.hpp"

namespace gputally {

/// Some of a finding's hours, spread evenly over a time.
struct Stake {
  /// Missing for a job without dates.
  std::optional<Period> when;
  double gpu_s = 0;
};

/// When a finding's hours were spent. They add up to its size.
struct Stakes {
  std::string finding;
  bool rests_on_telemetry = false;
  std::vector<Stake> parts;
};

/// The part of a run between `--since` and `--until`.
inline std::optional<Period> run_within(const Job& job, const JobFilter& filter) {
  if (!job.placed_s() || !job.run_s) return std::nullopt;
  return common_part(between(job.placed_s(), job.placed_s() + job.run_s),
                     between(filter.since_s, filter.until_s));
}

}  // namespace gputally
