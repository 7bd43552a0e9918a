#include "analysis/cluster/telemetry/node_sizes.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/cluster/periods.hpp"
#include "analysis/cluster/telemetry/exact_sum.hpp"

namespace gputally {

std::vector<double> gpus_by_pools(std::span<const GpuPool> pools, const Symbols& nodes) {
  std::vector<std::vector<const GpuPool*>> pools_by_node(nodes.size());
  for (const GpuPool& pool : pools) {
    for (const std::string& name : pool.nodes) pools_by_node[nodes.find(name)].push_back(&pool);
  }
  std::vector<double> gpus(nodes.size());
  for (Symbol node = 1; node < nodes.size(); ++node) {
    // A node with two models is in two pools at once, and has the most as one of them begins.
    for (const GpuPool* begun : pools_by_node[node]) {
      const double time_s = between(begun->from_s, {}).begin_s;
      double sum = 0;
      for (const GpuPool* pool : pools_by_node[node]) {
        if (!(pool->from_s > time_s || pool->until_s <= time_s))
          sum += std::floor(pool->gpus / static_cast<double>(pool->nodes.size()));
      }
      gpus[node] = std::max(gpus[node], sum);
    }
  }
  return gpus;
}

double most_gpus_held(std::span<const Hold> holds) {
  // A job over several nodes may have had fewer here than its mean.
  const auto least_gpus = [](const Hold* hold) { return hold->share == 1 ? hold->gpus() : 1; };
  ExactSum gpus;
  double most = 0;
  sweep_holds(holds, [&](const HoldStep& step) {
    for (const Hold* hold : step.ended) gpus.add(-least_gpus(hold));
    for (const Hold* hold : step.begun) gpus.add(least_gpus(hold));
    // A job's end can be stamped a moment after its successor's start.
    if (step.period.length_s() > kMinute) most = std::max(most, std::floor(gpus.whole_if_near()));
  });
  return most;
}

}  // namespace gputally
