#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/cluster/context.hpp"
#include "analysis/cluster/model_attribution.hpp"
#include "analysis/cluster/occupancy.hpp"
#include "analysis/cluster/telemetry/join.hpp"

namespace gputally {

/// Where every GPU-second of the accounted period went. Where all are known, capacity is exactly
/// unallocated + active + idle + unobserved.
struct Ledger {
  /// Why `unallocated_gpu_s` is missing.
  enum class Gap : std::uint8_t {
    kNone,
    kNoCount,
    kNoPeriod,
    kNoAllocations,
    kNoHolders,   ///< Samples alone, without labels: the other terms make up the capacity.
    kFiltered,    ///< The filters leave out jobs that held GPUs too.
    kOtherCount,  ///< The count is exceeded, but only by MIG slices or suspended jobs.
    kExceeded,    ///< The count cannot be right.
  };
  /// The moment at which the allocations were furthest above the count.
  struct Excess {
    /// Missing where starts are not recorded. The two figures are then means over the period.
    Maybe<> time_s;
    double allocated_gpus = 0;
    double capacity_gpus = 0;
  };
  struct Model {
    /// Empty for all GPUs that are not of a model in the site's pools.
    std::string name;
    Maybe<> capacity_gpu_s;
    double allocated_gpu_s = 0;
  };

  Maybe<> capacity_gpu_s;
  Maybe<> unallocated_gpu_s;
  Maybe<> active_gpu_s;
  Maybe<> idle_gpu_s;
  Maybe<> unobserved_gpu_s;
  /// Of the last three, the time that is not known to have been allocated. Without a job export,
  /// a GPU without samples may have been free.
  Maybe<> doubtful_gpu_s = 0.0;
  /// Whether samples or reported figures were entered.
  bool has_readings = false;

  Gap gap = Gap::kNone;
  /// For `kOtherCount` and `kExceeded`.
  Excess excess;
  /// Empty unless the site names its models.
  std::vector<Model> by_model;

  [[nodiscard]] Maybe<> allocated_gpu_s() const {
    return active_gpu_s + idle_gpu_s + unobserved_gpu_s - doubtful_gpu_s;
  }
  [[nodiscard]] Maybe<> allocated_share() const { return allocated_gpu_s() / capacity_gpu_s; }
  [[nodiscard]] Maybe<> observed_gpu_s() const { return active_gpu_s + idle_gpu_s; }
  /// Whether the terms make up the capacity, and not just the time that was allocated.
  [[nodiscard]] bool is_whole() const { return unallocated_gpu_s || gap == Gap::kNoHolders; }
};

/// From the jobs alone, so all allocated time is unobserved.
Ledger balance_ledger(const ClusterContext& context, const Occupancy& occupancy,
                      const ModelAttribution& attribution);

/// Whether there is no job export, so that only samples show which GPUs were free.
bool is_balanced_by_samples(const Ledger& ledger, const ClusterContext& context);

/// Moves the time that was observed into active and idle.
void enter_readings(Ledger& ledger, const ClusterContext& context, const Join& join);

}  // namespace gputally
