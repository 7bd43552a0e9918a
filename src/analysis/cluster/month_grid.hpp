#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/cluster/context.hpp"
#include "analysis/cluster/coverage.hpp"
#include "analysis/cluster/periods.hpp"

namespace gputally {

/// The zone's months, from the first that the inputs or the ledger reach to the last.
struct MonthGrid {
  /// `2025-01`, for each cell of `months`.
  std::vector<std::string> names;
  Timeline months;

  /// How much of the month the inputs cover.
  [[nodiscard]] double covered_share(std::size_t month, const Coverage& coverage) const {
    return total_length_s(common_parts(coverage.observed, months[month])) /
           months[month].length_s();
  }
};

/// Missing if the inputs have no dates.
std::optional<MonthGrid> month_grid_of(const ClusterContext& context, const Coverage& coverage);

}  // namespace gputally
