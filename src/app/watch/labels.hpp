#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gputally/devices.hpp>

#include "launch/slurm_job.hpp"
#include "report/watch/frame.hpp"

namespace gputally::watch {

/// The job's, and over them each `NAME=VALUE`. An empty value removes a label. Throws `UsageError`.
Labels labels_of(const std::optional<launch::SlurmJob>& job, const std::vector<std::string>& given);

/// Differs between any two watchers whose figures differ, and is the same for one that restarts.
Labels grouping_key(Labels labels, const std::string& node, const std::vector<DeviceInfo>& devices);

}  // namespace gputally::watch
