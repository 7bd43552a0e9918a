#pragma once

#include <vector>

#include "analysis/cluster/context.hpp"
#include "analysis/cluster/findings/stakes.hpp"
#include "analysis/cluster/telemetry/join.hpp"
#include "model/finding.hpp"

namespace gputally {

/// All that is worth changing: what the telemetry shows, and the findings of the job records. The
/// most GPU-hours come first, then the most kWh. `join` may be empty. docs/actions.md gives each
/// rule.
/// If given, `stakes` is set to theirs.
std::vector<Finding> find_actions(const ClusterContext& context, const Join& join,
                                  std::vector<Stakes>* stakes = nullptr);

}  // namespace gputally
