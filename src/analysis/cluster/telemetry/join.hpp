#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <gputally/basis.hpp>

#include "analysis/cluster/context.hpp"
#include "analysis/cluster/telemetry/time_split.hpp"
#include "model/reported_use.hpp"
#include "model/telemetry.hpp"

namespace gputally {

/// When some of a split's time was seen, which places it in its month.
struct Sighting {
  Period period;
  double active_gpu_s = 0;
  double idle_gpu_s = 0;
};

/// One GPU, for the time that it is known to have been a job's.
struct GpuUse {
  const Device* device = nullptr;
  UsageSummary usage;
  TimeSplit split;
};

/// What one attempt did with its GPUs.
struct JobUse {
  const Job* job = nullptr;
  /// Measured if the samples name the job or it held the whole node; apportioned if it was alone on
  /// part of a node, whose busiest GPUs were taken for its own.
  Basis basis = Basis::kMeasured;
  /// Adds up to the attempt's allocated time in the ledger's period. Time on a node that it shared,
  /// where no one knows whose GPU was whose, is `kUnobserved` here: no user is blamed for it.
  TimeSplit split;
  /// From samples. Empty if the basis is modelled.
  std::vector<GpuUse> gpus;
  /// What other tools reported for it, whatever the basis.
  std::vector<const ReportedUse*> reported;
  /// Of its samples on the jobs' clock. Read them through `sightings_of`.
  std::vector<Sighting> sightings;
};

/// What a node's GPUs did that is no single job's.
struct NodeUse {
  /// As in `Device::node`.
  std::string_view name;
  /// The busiest GPUs while several jobs, all of them selected, held some and no label told which.
  /// With neither jobs nor labels, it is all its GPUs.
  TimeSplit shared;
  /// The GPUs that no job held, selected or not.
  TimeSplit unheld;
  std::vector<Sighting> shared_sightings;
  /// Kept only without a job export. A sample without a utilisation counts as idle here.
  std::vector<Sighting> unheld_sightings;
};

/// The part of an attempt's time that counts in `NodeUse::shared`.
struct Sharer {
  const Job* job = nullptr;
  double gpu_s = 0;
};

/// What in the samples met no job. Names are as in the input, and sorted.
struct Unmatched {
  /// Nodes with samples on which no GPU job ran. The empty name is that of samples without a node.
  std::vector<std::string_view> nodes;
  /// Labels that name no attempt, or none that ran at their time.
  std::vector<std::string_view> job_ids;
  /// GPUs whose samples have no times, or none on the jobs' clock.
  std::int64_t undated_gpus = 0;
  /// How much later than the jobs' clock the samples' clock seems to be, if it seems to differ.
  Maybe<> clock_shift_s;
};

/// Samples joined to jobs. It points into the job table and the telemetry.
struct Join {
  /// The ledger's, to which every split is cut. Empty if the inputs have no times.
  std::vector<Period> periods;
  /// The selected GPU attempts of which anything was observed or reported, in the table's order.
  std::vector<JobUse> jobs;
  /// In the table's order.
  std::vector<Sharer> sharers;
  /// Every node with samples over time, by name.
  std::vector<NodeUse> nodes;
  Unmatched unmatched;
};

/// By job id or else by node and time. Every job in the table takes part, whatever the filters.
/// Without samples it gives the modelled splits alone.
Join join_telemetry(const ClusterContext& context);

}  // namespace gputally
