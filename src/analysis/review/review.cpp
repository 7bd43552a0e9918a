#include "analysis/review/review.hpp"

#include <algorithm>
#include <map>

#include "analysis/cluster/model_attribution.hpp"
#include "analysis/cluster/telemetry/breakdown.hpp"
#include "analysis/review/subject.hpp"
#include "model/stored_samples.hpp"

namespace gputally::review {
namespace {

using RunsByComponent = std::map<std::pair<std::size_t, std::string_view>, std::vector<const Run*>>;

RunsByComponent by_component(const std::vector<Run>& runs) {
  RunsByComponent components;
  for (const Run& run : runs) {
    const std::string_view component = component_of(run.id);
    components[{component.size(), component}].push_back(&run);
  }
  return components;
}

void add_up_gpus(Totals& totals, std::span<const Run> runs) {
  double util_pct_s = 0;
  double observed_s = 0;
  double metered_s = 0;
  for (const Run& run : runs) {
    if (run.seen.gpus.empty()) {
      totals.split.add(Part::kUnobserved, run.gpu_s().value_or(0));
      continue;
    }
    totals.split.add(run.seen.split);
    totals.basis = std::max(totals.basis.value_or(Basis::kMeasured), run.seen.basis);
    totals.sums_basis = std::max(totals.sums_basis, run.seen.sums_basis);
    totals.sources.insert(run.seen.source);
    for (const GpuSeen& gpu : run.seen.gpus) {
      util_pct_s += gpu.util_pct.value_or(0) * gpu.observed_s * gpu.count;
      observed_s += gpu.util_pct ? gpu.observed_s * gpu.count : 0;
      metered_s += gpu.metered_s;
      if (gpu.energy_j) totals.gpu_energy_j = totals.gpu_energy_j.value_or(0) + *gpu.energy_j;
      if (gpu.peak_memory_mib && (totals.fullest_gpu == nullptr ||
                                  gpu.peak_memory_mib > totals.fullest_gpu->peak_memory_mib))
        totals.fullest_gpu = &gpu;
    }
  }
  totals.util_pct = Maybe<>(util_pct_s) / observed_s;
  if (totals.gpu_energy_j && totals.gpu_s > 0.0)
    totals.metered_share = std::min(1.0, metered_s / *totals.gpu_s);
}

void add_up_hosts(Totals& totals, std::span<const Run> runs) {
  double held_cpu_s = 0;
  totals.node_energy_j = 0.0;
  for (const Run& run : runs) {
    if (!run.job->started) continue;
    ++totals.started;
    totals.node_energy_j = totals.node_energy_j + run.host.node_energy_j;
    if (const Maybe<> held_s = run.job->cpus.widened() * run.job->run_s; held_s && run.host.cpu_s) {
      held_cpu_s += *held_s;
      totals.cpu_s = totals.cpu_s.value_or(0) + *run.host.cpu_s;
    }
    if (run.job->run_s &&
        (totals.longest == nullptr || run.job->run_s > totals.longest->job->run_s))
      totals.longest = &run;
    if (run.host.node_memory_mib &&
        (totals.fullest == nullptr ||
         run.host.node_memory_mib > totals.fullest->host.node_memory_mib))
      totals.fullest = &run;
  }
  totals.cpu_share = totals.cpu_s / held_cpu_s;
  // Tasks that shared a node would each count all its energy.
  if (totals.started == 0 || totals.jobs > 1) totals.node_energy_j = {};
}

void add_up_prices(Totals& totals, std::span<const Run> runs, const JobTable& table,
                   const Site& site) {
  if (!(totals.gpu_s > 0.0)) return;
  const ModelAttribution models(table, site.pools);
  totals.gpu_time_cost = totals.idle_cost = 0.0;
  for (const Run& run : runs) {
    if (!(run.gpu_s() > 0.0)) continue;
    const Maybe<> price_per_s = price_of_job(*run.job, site, models) / kHour;
    totals.gpu_time_cost = totals.gpu_time_cost + (price_per_s * run.gpu_s());
    totals.idle_cost = totals.idle_cost + (price_per_s * run.seen.split.idle_s());
  }
  if (totals.split.observed_s() == 0) totals.idle_cost = {};
}

Totals totals_of(std::span<const Run> runs, const RunsByComponent& components,
                 const JobTable& table, const Site& site) {
  Totals totals{.gpus = 0.0, .cpus = 0.0, .gpu_s = 0.0};
  for (const auto& [name, own] : components) {
    totals.gpus = totals.gpus + own.back()->job->gpus;
    totals.cpus = totals.cpus + own.back()->job->cpus.widened();
  }
  for (const Run& run : runs) {
    totals.gpu_s = totals.gpu_s + run.gpu_s();
    if (&run == runs.data() || run.id != (&run - 1)->id) totals.jobs += run.job->tasks;
  }
  add_up_gpus(totals, runs);
  add_up_hosts(totals, runs);
  add_up_prices(totals, runs, table, site);
  return totals;
}

}  // namespace

void conclude(Review& review, const JobTable& table, const Site& site,
              const std::function<Room(const Job&)>& room_for) {
  const RunsByComponent components = by_component(review.runs);
  review.totals = totals_of(review.runs, components, table, site);
  review.totals.energy_basis =
      std::max(review.totals.sums_basis,
               has_notice(table, kRecordedSlicesNotice) ? Basis::kApportioned : Basis::kMeasured);
  for (const auto& [name, own] : components) {
    const Job& asked = *own.back()->job;
    std::vector<const Run*> others;
    for (const Run& run : review.others) {
      if (are_alike(table, asked, *run.job)) others.push_back(&run);
    }
    review.requests.push_back(advise(table, own, others, room_for(asked)));
  }
  review.findings = findings_of(review.runs, site.thresholds);
}

}  // namespace gputally::review
