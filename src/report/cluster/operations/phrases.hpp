#pragma once

#include <span>
#include <string>

#include "analysis/cluster/context.hpp"
#include "report/document.hpp"

/// The words and cells that the operators' sections have in common.
namespace gputally::operations {

/// `2025-09-26 08:00`, or `day 12 08:00` on a relative clock.
std::string readable_time(const ClusterContext& context, double time_s);

/// `A to B`, `A to B and C to D`, or for more, their ends and the number of gaps.
std::string readable_periods(const ClusterContext& context, std::span<const Period> periods);

/// The filters in force, in words; empty if there are none.
std::string readable_filters(const ClusterContext& context);

/// Whether attempts of unknown size or length make the GPU-hours a lower bound.
bool is_lower_bound(const Selection& selection);

Value count_cell(Maybe<> count);

/// Leaves a section its keys and one line on what it cannot tell. That line is left out if there
/// are no GPU attempts, which the overview says once for all.
Section unanswered(const ClusterContext& context, Section section, const std::string& reason);

}  // namespace gputally::operations
