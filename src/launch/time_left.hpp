#pragma once

#include <optional>

#include "launch/slurm_job.hpp"

namespace gputally::launch {

/// Until Slurm's time limit. Before Slurm 23.02, this asks squeue.
std::optional<double> time_left_s(const SlurmJob& job);

}  // namespace gputally::launch
