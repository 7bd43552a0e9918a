#pragma once

#include <vector>

#include "analysis/cluster/selection.hpp"
#include "model/job_table.hpp"
#include "model/slurm_site.hpp"

namespace gputally {

/// Gives `site` Slurm's pools and outages, unless it has its own or the jobs are of other clusters
/// too, and tells the table if jobs were hidden. `is_counted` says that the user has given the
/// number of GPUs.
void adopt_slurm_sites(std::vector<SlurmSite> sites, const JobFilter& filter, bool is_counted,
                       JobTable& table, Site& site);

/// Has a partial view filter by its own users. Every analysis knows that the rest of a filtered
/// cluster is not idle.
void narrow_to_view(const JobTable& table, JobFilter& filter);

/// For a view that `PrivateData` has cut.
Notice hidden_jobs_notice();

}  // namespace gputally
