#pragma once

#include <vector>

#include "ingest/job_records.hpp"
#include "model/job_table.hpp"

namespace gputally {

/// Makes one attempt of all the records that describe it, as overlapping exports hold. Ids come
/// again with a requeue and over the years, so an attempt is known by its cluster, id and time.
/// Gives a flag for each record that went.
std::vector<bool> merge_repeats(JobRecords& records);

/// Removes the marked jobs, and counts them as duplicates in their inputs.
void remove_duplicates(JobTable& table, const std::vector<bool>& is_duplicate);

}  // namespace gputally
