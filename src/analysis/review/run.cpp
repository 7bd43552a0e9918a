#include "analysis/review/run.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "analysis/cluster/telemetry/gpu_ratings.hpp"

namespace gputally::review {
namespace {

/// A process that only opened a GPU holds less than this on it.
constexpr double kBareContextMib = 2048;

GpuSeen seen_in_samples(const GpuUse& gpu) {
  const UsageSummary& usage = gpu.usage;
  const double metered_s = static_cast<double>(usage.metered_ms) / 1000;
  const bool is_unused =
      gpu.split.seconds(Part::kUnusedGpus) + gpu.split.seconds(Part::kNeverUsed) > 0;
  return {.node = gpu.device->node,
          .index = gpu.device->gpu,
          .model = gpu.device->model,
          .split = gpu.split,
          .observed_s = gpu.split.observed_s(),
          .metered_s = metered_s,
          .longest_stall_s = usage.stalls.longest_s(),
          .util_pct = usage.of(Metric::kGpuUtil).mean(),
          .active_util_pct = actions::mean_when_active(usage, Metric::kGpuUtil),
          .sm_active_pct = usage.of(Metric::kSmActive).mean(),
          .peak_memory_mib = usage.of(Metric::kMemoryUsed).max(),
          .memory_mib = sampled_memory_mib_of(*gpu.device),
          .mean_power_w = usage.energy_j() / metered_s,
          .energy_j = gpu.split.total_j(),
          .has_worked = !is_unused && gpu.split.active_s() > 0,
          .is_unused = is_unused};
}

GpuSeen seen_in_figures(const ClusterContext& context, const Job& job, const ReportedUse& use) {
  const double seconds = least(use.seconds.widened(), job.run_s).value_or(0);
  const bool has_worked = use.util_mean_pct > 0.0F ||
                          use.util_max_pct.widened() >= context.site.thresholds.active_util_pct;
  return {.node = std::string(context.table().symbols[use.node]),
          .index = use.gpu_index < 0 ? "" : std::to_string(use.gpu_index),
          .count = use.source == ReportedUse::Source::kSlurmUsage ? *job.gpus : 1,
          .observed_s = use.util_mean_pct ? seconds : 0,
          .metered_s = use.power_mean_w ? seconds : 0,
          .util_pct = use.util_mean_pct.widened(),
          .peak_memory_mib = use.memory_used_max_mib.widened(),
          .memory_mib = use.memory_total_mib.widened(),
          .mean_power_w = use.power_mean_w.widened(),
          .energy_j = use.power_mean_w.widened() * seconds,
          .has_worked = has_worked,
          .is_unused = use.util_mean_pct && !has_worked && seconds >= job.run_s * kWatchedShare};
}

Observation observation_of(const ClusterContext& context, const JobUse& use, Origin origin) {
  Observation seen{.source = std::string(origin.name),
                   .basis = use.basis,
                   .sums_basis = std::max(use.basis, origin.sums_basis),
                   .split = use.split,
                   .light_load = actions::light_load(context, use)};
  std::ranges::transform(use.gpus, std::back_inserter(seen.gpus), seen_in_samples);
  if (seen.is_sampled()) return seen;

  // Figures for each GPU go before Slurm's one for all.
  const auto tool = std::ranges::min(use.reported, {}, [](const ReportedUse* each) {
                      return each->source == ReportedUse::Source::kSlurmUsage;
                    })->source;
  constexpr std::array kTools{"Jobstats", "Slurm's gres/gpuutil", "a table of means"};
  seen.source = kTools.at(static_cast<std::size_t>(tool));
  for (const ReportedUse* each : use.reported) {
    if (each->source == tool) seen.gpus.push_back(seen_in_figures(context, *use.job, *each));
  }
  return seen;
}

/// Samples beat a mean if they cover half the run, and a known owner beats a guess.
auto worth_of(const Observation& seen) {
  const bool is_telling = actions::is_well_observed(seen.split);
  return std::tuple(is_telling, is_telling && seen.is_sampled(),
                    is_telling && seen.basis == Basis::kMeasured, seen.split.observed_s(),
                    static_cast<bool>(seen.split.total_j()), seen.gpus.size());
}

/// A GPU that holds data may be needed, though it computes nothing.
double most_at_work_on_a_node(const Run& run, const Observation& seen) {
  std::map<std::string_view, double> by_node;
  for (const GpuSeen& gpu : seen.gpus) {
    if (!gpu.has_worked && !(gpu.peak_memory_mib > kBareContextMib)) continue;
    by_node[gpu.node] += gpu.count > 1 ? std::ceil(gpu.count / run.nodes()) : 1;
  }
  return by_node.empty() ? 0 : std::ranges::max(by_node | std::views::values);
}

}  // namespace

std::vector<Run> runs_of(std::span<const Job* const> jobs, const JobTable& table,
                         const HostUses& hosts) {
  std::vector<Run> runs;
  std::unordered_multimap<std::string_view, std::size_t> by_id;
  for (const Job* job : jobs) {
    by_id.emplace(table.id_of(*job), runs.size());
    runs.push_back({.job = job, .id = table.id_of(*job)});
  }
  for (const HostUse& host : hosts) {
    const auto [first, last] = by_id.equal_range(host.job_id);
    for (const auto& [id, index] : std::ranges::subrange(first, last)) {
      Run& run = runs[index];
      const bool is_there = host.cluster.empty() || host.cluster == table.symbols[run.job->cluster];
      // An export without steps must not undo what one with them told.
      const bool tells_less = run.host.node_memory_mib && !host.node_memory_mib;
      if (is_there && host.start_s == run.job->start_s && !tells_less) run.host = host;
    }
  }
  return runs;
}

void observe(const ClusterContext& context, Origin origin, std::span<Run* const> runs) {
  std::unordered_map<const Job*, Run*> by_job;
  for (Run* run : runs) by_job[run->job] = run;
  const Join join = join_telemetry(context);
  for (const Sharer& sharer : join.sharers) {
    if (by_job.contains(sharer.job)) by_job[sharer.job]->is_among_others = true;
  }
  for (const JobUse& use : join.jobs) {
    if (!by_job.contains(use.job)) continue;
    Run& run = *by_job[use.job];
    Observation seen = observation_of(context, use, origin);
    run.gpus_at_work = std::max(run.gpus_at_work, most_at_work_on_a_node(run, seen));
    if (seen.basis == Basis::kApportioned && !run.are_neighbours_known) {
      run.is_among_others = true;
    } else if (worth_of(seen) > worth_of(run.seen)) {
      run.seen = std::move(seen);
    }
  }
}

}  // namespace gputally::review
