#pragma once

#include <vector>

#include "model/job_table.hpp"

/// Rows without ids are known only by their content. Equal ones in one table are different jobs;
/// only another input can repeat them.
namespace gputally {

/// Marks each that another input has too, at the same or a later stage of its life. The first
/// `settled` jobs count as one input.
void mark_repeats_without_ids(const JobTable& table, std::size_t settled,
                              std::vector<bool>& is_duplicate);

/// Warns where such rows may be of the same time as an input with other columns, since no repeat
/// can be found there.
void warn_of_unmatched_overlap(JobTable& table);

}  // namespace gputally
