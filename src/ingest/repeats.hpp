#pragma once

#include <vector>

#include "ingest/job_loader.hpp"
#include "model/job_table.hpp"

namespace gputally {

/// Makes one attempt of all the records that describe it, as overlapping exports hold. Ids come
/// again with a requeue and over the years, so an attempt is known by its cluster, id and time.
/// The first `settled` are known to differ from one another. Gives a flag for each that went.
std::vector<bool> merge_repeats(JobTable& table, const std::vector<InputTraits>& traits,
                                std::size_t settled);

/// Removes the marked jobs, and counts them as duplicates in their inputs.
void remove_duplicates(JobTable& table, const std::vector<bool>& is_duplicate);

}  // namespace gputally
