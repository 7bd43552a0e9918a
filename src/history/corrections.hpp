#pragma once

#include <cstdint>
#include <vector>

#include "ingest/job_records.hpp"

/// New records that are no later stage of the stored attempts, but say otherwise of them. The
/// stored ones are the records' `settled`.
namespace gputally::history {

/// Throws if the new ones were read in another zone than the stored ones, and warns if they
/// disagree on attempts that have ended.
void check_against_stored(JobRecords& records);

struct Replaced {
  /// For each stored attempt.
  std::vector<bool> is_gone;
  /// How many of them their replacement leaves as they were.
  std::int64_t unchanged = 0;
};

/// Finds the stored attempts that a new record describes, in whatever zone, and gives that record
/// what only they knew. An end is never undone.
Replaced replace_stored(JobRecords& records);

}  // namespace gputally::history
