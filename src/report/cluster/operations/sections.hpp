#pragma once

#include <vector>

#include "analysis/cluster/context.hpp"
#include "analysis/cluster/coverage.hpp"
#include "analysis/cluster/ledger.hpp"
#include "analysis/cluster/occupancy.hpp"
#include "analysis/cluster/submissions.hpp"
#include "analysis/cluster/time_limits.hpp"
#include "analysis/cluster/usage.hpp"
#include "analysis/cluster/waits.hpp"
#include "report/document.hpp"

/// The sections that operators ask for each month. docs/operations.md lists their keys.
namespace gputally::operations {

Section overview_section(const ClusterContext& context, const Usage& usage,
                         const std::vector<Finding>& findings);
/// Whatever makes the totals less than the whole story.
std::vector<Notice> overview_notices(const ClusterContext& context, const Usage& usage);

Section occupancy_section(const ClusterContext& context, const Coverage& coverage,
                          const Occupancy& occupancy, const Ledger& ledger);

/// Throws an `Error` if the allocations exceed the GPU count.
Section ledger_section(const ClusterContext& context, const Coverage& coverage,
                       const Ledger& ledger);
std::vector<Notice> ledger_notices(const ClusterContext& context, const Ledger& ledger);

Section usage_section(const ClusterContext& context, const Usage& usage);
Section waits_section(const ClusterContext& context, const Waits& waits);
Section time_limits_section(const ClusterContext& context, const TimeLimits& limits);
Section submissions_section(const ClusterContext& context, const Submissions& submissions);

Section coverage_section(const ClusterContext& context, const Coverage& coverage,
                         const Occupancy& occupancy);
std::vector<Notice> coverage_notices(const ClusterContext& context, const Coverage& coverage);

}  // namespace gputally::operations
