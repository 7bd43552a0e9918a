#pragma once

#include "model/job_table.hpp"

/// What a table's notices say of where it came from.
namespace gputally {

/// It lacks jobs that the cluster ran, so time that none of its jobs holds may not have been free.
inline constexpr const char* kPartialView = "partial-view";
/// Nobody gave the count of GPUs, so it is no mistake of theirs if the jobs exceed it.
inline constexpr const char* kCapacityFromSlurm = "capacity-from-slurm";

}  // namespace gputally
