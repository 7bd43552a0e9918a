#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/cluster/context.hpp"
#include "analysis/cluster/telemetry/join.hpp"
#include "analysis/rows/column.hpp"

namespace gputally::rows {

/// What an attempt did with its GPUs. These follow its `job_columns`.
std::span<const Column<JobUse>> use_columns();

/// One GPU on one day of the zone.
struct GpuDay {
  const Device* device = nullptr;
  /// `2025-03-15`. Empty if the samples have no dates.
  std::string day;
  UsageSummary usage;
};

/// The device's days, in order, without those in gaps. Its stretches must end at every midnight.
std::vector<GpuDay> days_of(const Device& device, const ClusterContext& context);

std::span<const Column<GpuDay>> gpu_day_columns();

}  // namespace gputally::rows
