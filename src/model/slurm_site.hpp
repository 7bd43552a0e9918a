#pragma once

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "model/site.hpp"

namespace gputally {

/// What Slurm tells of one cluster's machines, for the times that it was asked about.
struct SlurmSite {
  std::string cluster;
  /// All are dated at both ends. A time that is known to have had no GPUs has a pool of none.
  std::vector<GpuPool> pools;
  std::vector<Outage> outages;
  /// Otherwise no outages means only that none are known.
  bool tells_outages = false;

  /// Lengthens an equal pool that it adjoins, if there is one.
  void add(GpuPool pool) {
    const auto machines_of = [](const GpuPool& each) {
      return std::tuple<double, double, double, const std::string&,
                        const std::vector<std::string>&>(each.gpus, each.cpus_per_node.value_or(0),
                                                         each.memory_mib_per_node.value_or(0),
                                                         each.model, each.nodes);
    };
    for (GpuPool& known : pools) {
      const bool adjoins = known.until_s == pool.from_s || known.from_s == pool.until_s;
      if (!adjoins || machines_of(known) != machines_of(pool)) continue;
      known.from_s = least(known.from_s, pool.from_s);
      known.until_s = greatest(known.until_s, pool.until_s);
      return;
    }
    pools.push_back(std::move(pool));
  }
};

}  // namespace gputally
