#include "simulate/cluster_plan.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/time.hpp"

namespace gputally::simulate {
namespace {

constexpr std::int64_t kMostNodesInPool = 20'000;

/// Scales the nodes that suit 20,000 jobs in 90 days.
int nodes_for(const ExampleOptions& options, std::int64_t usual_nodes) {
  const std::int64_t nodes = usual_nodes * options.jobs * 90 / (20'000LL * options.days);
  return static_cast<int>(std::clamp(nodes, (usual_nodes + 7) / 8, kMostNodesInPool));
}

constexpr Card kA100{.name = "NVIDIA A100-SXM4-80GB",
                     .memory_mib = 81'920,
                     .idle_w = 60,
                     .limit_w = 400,
                     .rise_c = 44};
constexpr Card kH100{.name = "NVIDIA H100 80GB HBM3",
                     .memory_mib = 81'559,
                     .idle_w = 72,
                     .limit_w = 700,
                     .rise_c = 47};
constexpr Card kL40s{
    .name = "NVIDIA L40S", .memory_mib = 46'068, .idle_w = 34, .limit_w = 350, .rise_c = 48};

/// Twenty minutes, or enough missed samples to be taken for a gap, a third of the way through.
Gap gap_in(Seconds begin_s, Seconds end_s, Seconds interval_s) {
  const Seconds from_s = begin_s + ((end_s - begin_s) / 3 / interval_s * interval_s);
  const std::int64_t steps = std::max<std::int64_t>(20 * kMinuteS / interval_s, 6);
  return {.from_s = from_s, .until_s = from_s + (steps * interval_s)};
}

constexpr std::string_view kSiteSettings = R"(name = "Simulated cluster"
timezone = "UTC"
currency = "USD"
price_per_gpu_hour = 2.0
)";

constexpr std::string_view kEnergySettings = R"(price_per_kwh = 0.14
carbon_g_per_kwh = 350
pue = 1.3
)";

constexpr std::string_view kPriceSettings = R"(
[price_per_gpu_hour_by_model]
h100 = 3.5
l40s = 1.0
)";

constexpr std::string_view kWorkloadSettings = R"(
[[workload]]
type = "Eval"
names = ["eval*"]

[[workload]]
type = "Pretrain"
names = ["pretrain*"]

[[workload]]
type = "SFT"
names = ["sft*"]

[[workload]]
type = "Train"
names = ["train*", "sweep*"]

[[workload]]
type = "Inference"
names = ["embed*", "generate*"]

[[workload]]
type = "Debug"
qos = ["debug", "interactive"]
)";

}  // namespace

std::string node_number(int node) { return fmt::format("{:03}", node + 1); }

std::string Pool::node_name(int node) const { return std::string(node_prefix) + node_number(node); }

Seconds Gap::overlap_s(Seconds begin_s, Seconds end_s) const {
  return std::max(Seconds{0}, std::min(end_s, until_s) - std::max(begin_s, from_s));
}

ClusterPlan::ClusterPlan(const ExampleOptions& options)
    : attempts(options.jobs),
      seed(options.seed),
      is_healthy(options.healthy),
      has_telemetry(options.telemetry),
      begin_s(end_s - (options.days * kDayS)),
      interval_s(options.interval_s),
      gap(gap_in(begin_s, end_s, interval_s)),
      users(static_cast<int>(std::clamp<std::int64_t>(40 + (options.jobs / 500), 40, 20'000))),
      pools{{{.partition = "gpu",
              .node_prefix = "gpu",
              .model = "a100",
              .card = kA100,
              .typed = true,
              .nodes = nodes_for(options, 12),
              .slots_per_node = 8,
              .cpus_per_slot = 16,
              .memory_gib_per_slot = 120,
              .from_s = begin_s},
             {.partition = "hopper",
              .node_prefix = "hgx",
              .model = "h100",
              .card = kH100,
              .typed = true,
              .nodes = nodes_for(options, 6),
              .slots_per_node = 8,
              .cpus_per_slot = 12,
              .memory_gib_per_slot = 240,
              .from_s = begin_s + (options.days * 4 / 9 * kDayS)},
             {.partition = "shared",
              .node_prefix = "inf",
              .model = "l40s",
              .card = kL40s,
              .nodes = nodes_for(options, 3),
              .slots_per_node = 4,
              .cpus_per_slot = 8,
              .memory_gib_per_slot = 60,
              .from_s = begin_s},
             {.partition = "cpu",
              .node_prefix = "cpu",
              .nodes = nodes_for(options, 2),
              .slots_per_node = 8,
              .cpus_per_slot = 8,
              .memory_gib_per_slot = 30,
              .from_s = begin_s}}} {}

std::string ClusterPlan::settings() const {
  std::string text(kSiteSettings);
  if (has_telemetry) text += kEnergySettings;
  text += kPriceSettings;
  for (const Pool& pool : pools) {
    if (!pool.has_gpus()) continue;
    text += fmt::format("\n[[pool]]\nnodes = \"{}[{}-{}]\"\ngpus_per_node = {}\nmodel = \"{}\"\n",
                        pool.node_prefix, node_number(0), node_number(pool.nodes - 1),
                        pool.slots_per_node, pool.model);
    if (has_telemetry) {
      text += fmt::format("cpus_per_node = {}\nmemory_gib_per_node = {}\n",
                          pool.slots_per_node * pool.cpus_per_slot,
                          pool.slots_per_node * pool.memory_gib_per_slot);
    }
    if (pool.from_s == begin_s) continue;
    text += fmt::format("from = {}\n", iso_date(date_of(static_cast<double>(pool.from_s))));
  }
  return text.append(kWorkloadSettings);
}

}  // namespace gputally::simulate
