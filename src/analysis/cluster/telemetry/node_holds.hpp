#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/symbols.hpp"
#include "base/time.hpp"
#include "model/job_table.hpp"

namespace gputally {

/// An attempt's run on one of its nodes.
struct Hold {
  const Job* job = nullptr;
  Period period;
  /// Job records give totals only, so each node is taken to have an equal share.
  double share = 1;

  [[nodiscard]] double gpus() const { return job->gpus.value_or(0) * share; }
};

enum class Holders : std::uint8_t { kGpuJobs, kAllJobs };

/// For each symbol of `nodes`, the runs there whose start and length are known, in the table's
/// order.
std::vector<std::vector<Hold>> holds_by_node(const JobTable& table, const Symbols& nodes,
                                             Holders holders);

/// A time in which no hold begins or ends, and those that did as it began.
struct HoldStep {
  Period period;
  std::span<const Hold* const> ended;
  std::span<const Hold* const> begun;
};

/// Cuts all of time at every start and end, and visits each step in order. It tells only what
/// changed, since to go through the holds in force at each step would take quadratic time.
void sweep_holds(std::span<const Hold> holds, const std::function<void(const HoldStep&)>& visit);

}  // namespace gputally
