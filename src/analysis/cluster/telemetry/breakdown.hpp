#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "analysis/cluster/classes.hpp"
#include "analysis/cluster/ledger.hpp"
#include "analysis/cluster/telemetry/join.hpp"

namespace gputally {

/// Allocated time with its energy and its worth.
struct PricedSplit {
  TimeSplit split;
  /// By part. NaN where some of the hours have no price.
  std::array<double, kPartCount> costs{};

  void add(const TimeSplit& more, Maybe<> price_per_gpu_hour);
  void add(const PricedSplit& more);
  [[nodiscard]] Maybe<> cost(Part part) const { return costs[static_cast<std::size_t>(part)]; }
  [[nodiscard]] Maybe<> idle_cost() const;
};

/// The allocated time of an account, a user, a partition, a node or a job.
struct Holding {
  /// As shown. Empty for the last row, which has whatever belongs to none of the others.
  std::string name;
  PricedSplit use;
  /// Held besides, on nodes where no one knows whose GPU was whose. It counts in the last row.
  double shared_gpu_s = 0;
  /// Only in `by_job`.
  const Job* job = nullptr;
};

/// The ledger's allocated time in detail. Each list adds up to `total`, the most idle time first.
struct Breakdown {
  static constexpr std::size_t kMostJobs = 10'000;

  PricedSplit total;
  /// These and `shared` add up to `total`, but for time of which nothing at all is known.
  std::array<PricedSplit, kOutcomeCount> by_outcome;
  PricedSplit shared;
  /// Observed time by `Basis`.
  std::array<double, 3> gpu_s_by_basis{};
  /// The readings of GPUs that no job held.
  TimeSplit unheld;
  Maybe<> unallocated_cost;

  std::vector<Holding> by_account;
  std::vector<Holding> by_user;
  std::vector<Holding> by_partition;
  /// By account and job name, as `account/name`, and only for jobs from labels.
  std::vector<Holding> by_workload;
  std::vector<Holding> by_node;
  /// At most `kMostJobs` of those that were observed.
  std::vector<Holding> by_job;
};

/// Of one of its GPU-hours; missing if any of its GPUs has none.
Maybe<> price_of_job(const Job& job, const Site& site, const ModelAttribution& attribution);

Breakdown break_down(const ClusterContext& context, const Join& join, const Ledger& ledger,
                     const ModelAttribution& attribution);

}  // namespace gputally
