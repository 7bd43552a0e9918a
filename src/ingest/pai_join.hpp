#pragma once

#include <vector>

#include "model/job_table.hpp"

namespace gputally {

/// Alibaba's PAI trace keeps owners and submit times in one table, and GPUs and runs in another.
/// Gives each task those of its job, whose own row then goes. Gives a flag for each row, set
/// if it went, or none for another trace.
std::vector<bool> join_pai_tables(JobTable& table);

}  // namespace gputally
