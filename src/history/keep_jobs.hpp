#pragma once

#include <cstdint>
#include <vector>

#include "ingest/job_records.hpp"
#include "model/host_use.hpp"
#include "store/database.hpp"

namespace gputally::history {

/// What an import did to the attempts.
struct KeptJobs {
  /// How many more the store holds.
  std::int64_t added = 0;
  /// How many of those that it held have changed.
  std::int64_t updated = 0;
  /// The records' inputs, and what was noticed in reading and merging them.
  std::vector<InputReport> inputs;
  std::vector<Notice> notices;
};

/// Merges the records into the store, by the rules that merge overlapping files. It reads only the
/// attempts that they can concern. To be called within a transaction.
/// With `replaces`, the records correct the stored attempts that they describe.
KeptJobs keep_jobs(store::Database& database, JobRecords records, const HostUses& hosts,
                   bool replaces);

/// Lists the table's new inputs of telemetry, which brought samples over `period`, and keeps their
/// notices.
void keep_sample_inputs(store::Database& database, const JobTable& table, Period period);

}  // namespace gputally::history
