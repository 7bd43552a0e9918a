#pragma once

#include "model/host_use.hpp"
#include "model/job_table.hpp"
#include "store/database.hpp"

/// What comes with jobs but is no attempt: what was reported of their use.
namespace gputally::history {

/// Takes the table's reported use, and leaves one figure for each attempt, source and GPU.
void keep_reported_use(store::Database& database, JobTable& table);
/// Puts what was reported for the table's jobs, or else all that was, in front of the table's own.
void read_reported_use(store::Database& database, JobTable& table, bool wants_all);

void keep_host_uses(store::Database& database, const HostUses& uses);
/// What the store knows of the table's attempts.
HostUses read_host_uses(store::Database& database, const JobTable& table);

}  // namespace gputally::history
