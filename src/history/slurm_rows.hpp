#pragma once

#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "model/slurm_site.hpp"
#include "store/database.hpp"

/// What Slurm's commands told of a cluster besides its jobs, and of which times they were asked.
namespace gputally::history {

/// Takes the place of what was known about `window`. `has_all_jobs` says that none was hidden or
/// filtered out. To be called in the transaction that keeps those jobs.
void keep_slurm_answer(store::Database& database, const SlurmSite& site, Period window,
                       bool has_all_jobs);

/// Each with all its pools, and its outages in `window`, which may be infinite.
std::vector<SlurmSite> read_slurm_sites(store::Database& database, Period window);

/// Where the store ends for a cluster: with the last answer that had all jobs, or else where the
/// first answer began, or else with the last submission that files brought.
Maybe<> resume_time_s(store::Database& database, std::string_view cluster);

}  // namespace gputally::history
