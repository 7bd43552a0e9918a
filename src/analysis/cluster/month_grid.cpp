#include "analysis/cluster/month_grid.hpp"

#include <utility>

#include <fmt/format.h>

namespace gputally {

std::optional<MonthGrid> month_grid_of(const ClusterContext& context, const Coverage& coverage) {
  std::vector<Period> periods = coverage.accounted;
  for (const InputCoverage& input : coverage.inputs) {
    if (input.records) periods.push_back(*input.records);
  }
  if (periods.empty() || context.table().clock == Clock::kRelative) return std::nullopt;
  const double first_s = std::ranges::min(periods, {}, &Period::begin_s).begin_s;
  const double last_s = std::ranges::max(periods, {}, &Period::end_s).end_s;

  Date month = date_of(context.zone.to_wall_s(first_s));
  month.day = 1;
  std::vector<std::string> names;
  std::vector<double> edges_s{context.zone.to_unix(wall_s_of(month)).earlier_s};
  while (edges_s.back() <= last_s) {
    names.push_back(fmt::format("{:04}-{:02}", month.year, month.month));
    month = {.year = month.year + (month.month / 12), .month = (month.month % 12) + 1};
    edges_s.push_back(context.zone.to_unix(wall_s_of(month)).earlier_s);
  }
  return MonthGrid{.names = std::move(names), .months = Timeline(std::move(edges_s))};
}

}  // namespace gputally
