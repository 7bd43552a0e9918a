#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/cluster/context.hpp"
#include "analysis/cluster/studies/job_spread.hpp"
#include "analysis/cluster/studies/tally.hpp"
#include "report/document.hpp"

/// The pieces that the studies' sections have in common.
namespace gputally::studies {

using Row = std::vector<Value>;

/// A table of groups of attempts: `group`, then each one's count and GPU time with their shares.
Table tally_table(std::string key, std::string title, Column group);
Row tally_row(Value group, const Tally& tally, const Tally& whole);
/// The two shares of a `tally_table` side by side.
Chart tally_chart(const Table& table, std::string title);

/// A table of several groups' curves of durations and waits, and the two charts that overlay them.
Table time_curves_table(std::string key, std::string title, Column group);
void add_time_curve(Table& table, std::string_view group, std::span<const TimePoint> curve);
std::vector<Chart> time_curve_charts(const Table& table, std::string_view by_what);

/// Says whether a section followed the paper, as `PREFIX.method`, and what that means.
Fact method_fact(const ClusterContext& context, std::string_view prefix, std::string meaning);

/// `42% of the attempts and 7.5% of the GPU-hours`, or only the first if the hours are unknown.
std::string both_shares(const Tally& part, const Tally& whole);

}  // namespace gputally::studies
