#pragma once

#include <vector>

#include "analysis/cluster/context.hpp"
#include "analysis/cluster/findings/stakes.hpp"
#include "model/finding.hpp"

namespace gputally {

/// For each job of the table, whether it counts towards no finding. Empty means that all count.
using SetAside = std::vector<bool>;

/// What the job records show to be worth changing, the most GPU-hours first. A healthy cluster has
/// none. docs/findings.md gives each rule. If given, `stakes` gains theirs.
std::vector<Finding> find_cluster_findings(const ClusterContext& context,
                                           const SetAside& set_aside = {},
                                           std::vector<Stakes>* stakes = nullptr);

}  // namespace gputally
