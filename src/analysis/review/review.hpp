#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/review/advice.hpp"
#include "analysis/review/run.hpp"
#include "model/finding.hpp"

namespace gputally::review {

/// Over all the subject's attempts. A sum is missing if any attempt lacks its figure.
struct Totals {
  /// Distinct ids, with each of the tasks that a waiting record stands for.
  std::int64_t jobs = 0;
  std::int64_t started = 0;
  /// What it holds at one time: one task's, or all components'.
  Maybe<> gpus;
  Maybe<> cpus;
  Maybe<> gpu_s;
  Maybe<> gpu_time_cost;
  Maybe<> idle_cost;

  /// The weakest of the attempts'. Missing if none was observed.
  std::optional<Basis> basis;
  Basis sums_basis = Basis::kMeasured;
  Basis energy_basis = Basis::kMeasured;
  std::set<std::string> sources;
  TimeSplit split;
  /// Over the time that was observed.
  Maybe<> util_pct;
  /// Of the time that was metered, which is this share of `gpu_s`.
  Maybe<> gpu_energy_j;
  Maybe<> metered_share;
  Maybe<> node_energy_j;
  /// Over the attempts whose CPU time is known.
  Maybe<> cpu_s;
  Maybe<> cpu_share;

  /// Each is null if none has the figure.
  const Run* longest = nullptr;
  const Run* fullest = nullptr;
  const GpuSeen* fullest_gpu = nullptr;
};

/// Its members point into one another, so it can be neither copied nor moved.
struct Review {
  Review() = default;
  Review(const Review&) = delete;
  Review& operator=(const Review&) = delete;

  std::string id;
  /// As in `Subject::jobs`.
  std::vector<Run> runs;
  /// Earlier runs, the latest first, and then the other tasks of its array.
  std::vector<Run> others;

  Totals totals;
  /// One for each component.
  std::vector<Request> requests;
  std::vector<Finding> findings;
};

/// Fills in the totals, the requests and the findings, once the runs have been observed.
void conclude(Review& review, const JobTable& table, const Site& site,
              const std::function<Room(const Job&)>& room_for);

/// Those of `gputally run`, summed over the runs.
std::vector<Finding> findings_of(std::span<const Run> runs, const Thresholds& thresholds);

}  // namespace gputally::review
