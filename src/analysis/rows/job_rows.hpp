#pragma once

#include <span>
#include <vector>

#include "analysis/cluster/selection.hpp"
#include "analysis/rows/column.hpp"

namespace gputally::rows {

struct JobRow {
  const JobTable* table = nullptr;
  const Job* job = nullptr;
  /// Cut at `--since` and `--until`, as in the report.
  Maybe<> gpu_s;
};

/// Every attempt that the selection counts, with or without GPUs, in the table's order.
std::vector<JobRow> job_rows(const Selection& selection);

/// Every member of `Job` but its input, and then `gpu_hours`.
std::span<const Column<JobRow>> job_columns();

}  // namespace gputally::rows
