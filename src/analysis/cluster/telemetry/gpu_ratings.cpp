#include "analysis/cluster/telemetry/gpu_ratings.hpp"

#include <cstdlib>

#include "base/units.hpp"
#include "model/gpu_specs.hpp"

namespace gputally {

Maybe<> sampled_memory_mib_of(const Device& gpu) {
  if (const Maybe<> total = gpu.metrics[index_of(Metric::kMemoryTotal)].max()) return total;
  const Totals& used = gpu.metrics[index_of(Metric::kMemoryUsed)];
  const Totals& free = gpu.metrics[index_of(Metric::kMemoryFree)];
  // The means add up to the size only if they are of the same samples, or very nearly.
  if (used.count == 0 || std::abs(used.count - free.count) > used.count / 100) return {};
  return greatest(used.mean() + free.mean(), used.max());
}

Maybe<> memory_mib_of(const Device& gpu) {
  if (const Maybe<> sampled_mib = sampled_memory_mib_of(gpu)) return sampled_mib;
  const GpuSpec* spec = find_gpu_spec(gpu.model);
  const Maybe<> most_used_mib = gpu.metrics[index_of(Metric::kMemoryUsed)].max();
  if (spec == nullptr || most_used_mib > spec->memory_gib * kMibInGib) return {};
  return spec->memory_gib * kMibInGib;
}

Maybe<> power_limit_w_of(const Device& gpu) {
  if (const Maybe<> limit_w = gpu.metrics[index_of(Metric::kPowerLimit)].max()) return limit_w;
  const GpuSpec* spec = find_gpu_spec(gpu.model);
  return spec == nullptr ? Maybe<>{} : spec->power_w;
}

}  // namespace gputally
