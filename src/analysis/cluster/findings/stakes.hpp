#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/cluster/job_times.hpp"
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
  const std::optional<Period> run = run_of(job);
  if (!run) return std::nullopt;
  return common_part(*run, between(filter.since_s, filter.until_s));
}

}  // namespace gputally
