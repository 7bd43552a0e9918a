#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "base/time.hpp"
#include "ingest/job_loader.hpp"
#include "model/job_table.hpp"

namespace gputally {

/// Jobs as they were read, where one attempt may have several records.
struct JobRecords {
  JobTable table;
  /// One for each of the table's inputs.
  std::vector<InputTraits> traits;
  /// So many of the first jobs come from a store, and are known to differ from one another.
  std::size_t settled = 0;
  /// Those known from elsewhere to record their GPUs.
  std::set<Symbol> clusters_with_gpus;
  /// In which local times were read.
  TimeZone zone;
};

/// What became of each record.
struct Fates {
  /// Those that another took in. The rest are the table's jobs, in their order.
  std::vector<bool> is_gone;
  /// Those whose zero GPUs were taken for unknown. Empty if there are none.
  std::vector<bool> is_doubted;
};

/// Leaves each attempt in the table once, with all that its records tell.
Fates settle_records(JobRecords& records);

/// Whether its zeros may only mean that the cluster does not record GPUs.
inline bool may_hide_gpus(const InputTraits& input) {
  return input.counts_by_tres && input.has_jobs && !input.has_gpus;
}

inline bool is_running(const Job& job) { return job.started && is_unfinished(job.state); }

}  // namespace gputally
