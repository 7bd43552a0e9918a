#pragma once

#include <vector>

#include "analysis/cluster/context.hpp"
#include "analysis/cluster/telemetry/actions/alarms.hpp"
#include "analysis/cluster/telemetry/join.hpp"
#include "report/document.hpp"

namespace gputally {

/// The findings' totals, what the site exempts, and the verdicts on its thresholds.
Section actions_section(const ClusterContext& context, const Join& join,
                        const std::vector<Finding>& findings, const std::vector<Verdict>& verdicts);

}  // namespace gputally
