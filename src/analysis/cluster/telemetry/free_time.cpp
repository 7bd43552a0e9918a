#include "analysis/cluster/telemetry/free_time.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "analysis/cluster/job_times.hpp"
#include "analysis/cluster/periods.hpp"
#include "analysis/cluster/telemetry/exact_sum.hpp"
#include "analysis/cluster/telemetry/node_holds.hpp"
#include "analysis/cluster/telemetry/node_sizes.hpp"
#include "model/slurm_site.hpp"

namespace gputally {
namespace {

/// Counts of GPUs over the whole cluster. The reasons come in the order in which they claim.
enum class Level : std::uint8_t { kDown, kStranded, kWanted, kFree };
constexpr std::size_t kReasonCount = 3;

/// The levels as they step up and down in time.
class Levels {
 public:
  explicit Levels(std::span<const Period> periods) : periods_(periods) {}

  void add(Level level, Period period, double gpus) {
    if (gpus == 0) return;
    for (const Period counted : periods_) {
      const Period part = common_part(period, counted);
      if (part.length_s() <= 0) continue;
      steps_.push_back({.time_s = part.begin_s, .gpus = gpus, .level = level});
      steps_.push_back({.time_s = part.end_s, .gpus = -gpus, .level = level});
    }
  }

  /// The free GPU-seconds that each reason can claim.
  std::array<double, kReasonCount> claims() && {
    std::ranges::stable_sort(steps_, {}, &Step::time_s);
    std::array<double, kReasonCount + 1> gpus{};
    std::array<double, kReasonCount> gpu_s{};
    for (std::size_t i = 0; i + 1 < steps_.size(); ++i) {
      gpus[static_cast<std::size_t>(steps_[i].level)] += steps_[i].gpus;
      double left = gpus.back();
      for (std::size_t reason = 0; reason < kReasonCount; ++reason) {
        const double claimed = std::max(0.0, std::min(left, gpus[reason]));
        gpu_s[reason] += claimed * (steps_[i + 1].time_s - steps_[i].time_s);
        left -= claimed;
      }
    }
    return gpu_s;
  }

 private:
  struct Step {
    double time_s;
    double gpus;
    Level level;
  };

  std::span<const Period> periods_;
  std::vector<Step> steps_;
};

struct Resources {
  Maybe<> cpus;
  Maybe<> memory_mib;
};

Resources least_need_per_gpu(const JobTable& table) {
  Resources need;
  for (const Job& job : table.jobs) {
    if (!job.started || !job.uses_gpus()) continue;
    if (job.cpus > 0.0F) need.cpus = least(need.cpus, job.cpus.widened() / job.gpus);
    if (job.memory_mib > 0.0F) {
      need.memory_mib = least(need.memory_mib, job.memory_mib.widened() / job.gpus);
    }
  }
  return need;
}

struct Node {
  struct Size {
    Period period;
    Resources resources;
  };

  double gpus = 0;
  /// They never overlap.
  std::vector<Size> sizes;
  PeriodSet sized;
  std::vector<Period> outages;

  /// A node with two models is in two pools at once, but its GPUs are stranded only once.
  void add_size(const GpuPool& pool) {
    const PeriodSet fresh = PeriodSet(between(pool.from_s, pool.until_s)).without(sized);
    for (const Period period : fresh.periods()) {
      sizes.push_back(
          {.period = period,
           .resources = {.cpus = pool.cpus_per_node, .memory_mib = pool.memory_mib_per_node}});
    }
    sized.add(fresh);
  }
};

std::vector<Node> describe_nodes(const ClusterContext& context, Symbols& names) {
  std::vector<Node> nodes(1);
  const auto node_named = [&](const std::string& name) -> Node& {
    const Symbol symbol = names.intern(name);
    nodes.resize(names.size());
    return nodes[symbol];
  };
  for (const GpuPool& pool : context.site.pools) {
    if (!pool.cpus_per_node && !pool.memory_mib_per_node) continue;
    for (const std::string& name : pool.nodes) node_named(name).add_size(pool);
  }
  for (const Outage& outage : context.site.outages) {
    for (const std::string& name : outage.nodes) {
      node_named(name).outages.push_back(between(outage.from_s, outage.until_s));
    }
  }
  if (context.telemetry != nullptr) {
    for (const Device& device : context.telemetry->devices) {
      if (!device.is_node) ++nodes[names.find(device.node)].gpus;
    }
  }
  const std::vector<double> stated_gpus = gpus_by_pools(context.site.pools, names);
  for (Symbol node = 1; node < nodes.size(); ++node) {
    if (stated_gpus[node] > 0) nodes[node].gpus = stated_gpus[node];
  }
  return nodes;
}

/// What the holds in force take of a node. An outage is a hold without a job.
struct NodeLoad {
  int holds = 0;
  int outages = 0;
  ExactSum gpus;
  ExactSum cpus;
  ExactSum memory_mib;

  /// `sign` is 1 as it begins, and -1 as it ends.
  void add(const Hold& hold, int sign) {
    holds += sign;
    if (hold.job == nullptr) {
      outages += sign;
      return;
    }
    gpus.add(sign * hold.gpus());
    cpus.add(sign * hold.job->cpus.widened().value_or(0) * hold.share);
    memory_mib.add(sign * hold.job->memory_mib.widened().value_or(0) * hold.share);
  }
};

double stranded_gpus(Resources size, double free_gpus, Resources need, const NodeLoad& load) {
  const Resources left{.cpus = size.cpus - load.cpus.value(),
                       .memory_mib = size.memory_mib - load.memory_mib.value()};
  const Maybe<> usable_gpus = least(left.cpus / need.cpus, left.memory_mib / need.memory_mib);
  if (!usable_gpus) return 0;
  return std::clamp(free_gpus - std::floor(*usable_gpus + 1e-6), 0.0, free_gpus);
}

void add_node(Levels& levels, const Node& node, std::vector<Hold> holds, Resources need) {
  const double gpus = node.gpus > 0 ? node.gpus : most_gpus_held(holds);
  for (const Period outage : node.outages) holds.push_back({.period = outage});
  NodeLoad load;
  sweep_holds(holds, [&](const HoldStep& step) {
    for (const Hold* hold : step.ended) load.add(*hold, -1);
    for (const Hold* hold : step.begun) load.add(*hold, 1);
    const double free_gpus = gpus - load.gpus.whole_if_near();
    if (load.holds == 0 || free_gpus <= 0) return;
    if (load.outages > 0) {
      levels.add(Level::kDown, step.period, free_gpus);
      return;
    }
    for (const Node::Size& size : node.sizes) {
      levels.add(Level::kStranded, common_part(step.period, size.period),
                 stranded_gpus(size.resources, free_gpus, need, load));
    }
  });
}

/// Returns whether any job says when it waited.
bool add_jobs(Levels& levels, const JobTable& table) {
  const WaitEnds wait_ends(table);
  bool tells_waits = false;
  for (const Job& job : table.jobs) {
    if (!job.uses_gpus()) continue;
    if (const std::optional<Period> run = run_of(job)) levels.add(Level::kFree, *run, -*job.gpus);
    if (const std::optional<Period> waiting = waiting_of(job, table, wait_ends)) {
      levels.add(Level::kWanted, *waiting, *job.gpus * job.tasks);
      tells_waits = true;
    }
  }
  return tells_waits;
}

}  // namespace

FreeTime explain_free_time(const ClusterContext& context, const Coverage& coverage,
                           const Ledger& ledger) {
  if (!ledger.unallocated_gpu_s) return {};
  const JobTable& table = context.table();
  Levels levels(coverage.accounted);
  for (const GpuPool& pool : context.site.pools) {
    levels.add(Level::kFree, between(pool.from_s, pool.until_s), pool.gpus);
  }
  const bool tells_waits = add_jobs(levels, table);

  Symbols names;
  const std::vector<Node> nodes = describe_nodes(context, names);
  const Resources need = least_need_per_gpu(table);
  auto holds = holds_by_node(table, names, Holders::kAllJobs);
  for (Symbol node = 1; node < nodes.size(); ++node) {
    add_node(levels, nodes[node], std::move(holds[node]), need);
  }
  const bool tells_stranding = std::ranges::any_of(context.site.pools, [&](const GpuPool& pool) {
    return !pool.nodes.empty() &&
           ((pool.cpus_per_node && need.cpus) || (pool.memory_mib_per_node && need.memory_mib));
  });

  const std::array<double, kReasonCount> claims = std::move(levels).claims();
  double left_gpu_s = *ledger.unallocated_gpu_s;
  const auto take = [&](Level reason, bool is_known) -> Maybe<> {
    if (!is_known) return {};
    const double gpu_s = std::min(left_gpu_s, claims.at(static_cast<std::size_t>(reason)));
    left_gpu_s -= gpu_s;
    return gpu_s;
  };
  return {.down_gpu_s = take(Level::kDown, !context.site.outages.empty()),
          .stranded_gpu_s = take(Level::kStranded, tells_stranding),
          .while_waiting_gpu_s = take(Level::kWanted, tells_waits),
          .rest_gpu_s = left_gpu_s};
}

}  // namespace gputally
