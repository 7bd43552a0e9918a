#pragma once

#include <vector>

#include "analysis/job/job_use.hpp"
#include "model/finding.hpp"
#include "model/site.hpp"

namespace gputally::job {

/// Largest first. No GPU-hour counts towards two. The lines to paste are for Slurm if
/// `is_in_slurm`.
std::vector<Finding> findings_of(const JobUse& use, const Thresholds& thresholds, bool is_in_slurm);

}  // namespace gputally::job
