#include "analysis/cluster/telemetry/actions/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/cluster/telemetry/gpu_ratings.hpp"
#include "base/units.hpp"
#include "model/gpu_models.hpp"

namespace gputally::actions {
namespace {

/// One GPU that worked, by its samples or by what another tool reported.
struct GpuLoad {
  Maybe<> util_pct;
  Maybe<> active_util_pct;
  Maybe<> peak_memory_mib;
  Maybe<> memory_mib;
  const GpuSpec* spec = nullptr;
};

/// From the first work to the last. Means cannot place their idle time, so all of it is taken.
double in_use_s(const TimeSplit& split, Basis basis = Basis::kMeasured) {
  return split.seconds(Part::kWorking) +
         split.seconds(basis == Basis::kModelled ? Part::kOtherIdle : Part::kMidRun);
}

GpuLoad load_of(const GpuUse& gpu) {
  const Maybe<> active_util_pct = mean_when_active(gpu.usage, Metric::kGpuUtil);
  return {.util_pct = active_util_pct * gpu.split.seconds(Part::kWorking) / in_use_s(gpu.split),
          .active_util_pct = active_util_pct,
          .peak_memory_mib = gpu.usage.of(Metric::kMemoryUsed).max(),
          .memory_mib = sampled_memory_mib_of(*gpu.device),
          .spec = find_gpu_spec(gpu.device->model)};
}

std::vector<GpuLoad> loads_of(const JobUse& use, std::string_view models) {
  std::vector<GpuLoad> loads;
  for (const GpuUse& gpu : use.gpus) {
    if (gpu.split.seconds(Part::kWorking) > 0) loads.push_back(load_of(gpu));
  }
  if (use.basis != Basis::kModelled) return loads;
  for (const ReportedUse* reported : use.reported) {
    // Several tools may have reported the same GPUs.
    if (reported->source != use.reported.front()->source || reported->util_mean_pct <= 0.0F)
      continue;
    loads.push_back({.util_pct = reported->util_mean_pct.widened(),
                     .peak_memory_mib = reported->memory_used_max_mib.widened(),
                     .memory_mib = reported->memory_total_mib.widened(),
                     .spec = find_gpu_spec(models)});
  }
  return loads;
}

/// A job with only means has no GPUs of its own in the join, so each is taken to have held as long.
Lasting lasting_by_means(const JobUse& use, Part part, double least_s) {
  const Maybe<> each_s = use.split.total_s() / use.job->gpus;
  if (!(each_s >= least_s)) return {};
  return {.gpus = std::round(use.split.seconds(part) / *each_s), .gpu_s = use.split.seconds(part)};
}

/// The part that a GPU's closing idle time would be, were the job's edges those of the samples.
Part closing_part(const JobUse& use, const GpuUse& gpu) {
  if (gpu.split.active_s() > 0) return Part::kTail;
  if (use.split.active_s() > 0) return Part::kUnusedGpus;
  return static_cast<double>(use.gpus.size()) >= use.job->gpus ? Part::kNeverUsed
                                                               : Part::kOtherIdle;
}

}  // namespace

bool is_well_observed(const TimeSplit& split) {
  return split.observed_s() > 0 && split.observed_s() >= split.seconds(Part::kUnobserved);
}

double closing_idle_s(const UsageSummary& usage) {
  const Phases::Phase last = usage.phases.last();
  return last.is_active ? 0 : static_cast<double>(last.length_ms) / 1000;
}

Lasting lasting(const ClusterContext& context, const JobUse& use, Part part) {
  const double least_s = context.site.thresholds.idle_tail_s;
  if (use.basis == Basis::kModelled) return lasting_by_means(use, part, least_s);
  const bool is_open = (is_unfinished(use.job->state) || context.table().is_from_labels) &&
                       is_well_observed(use.split);
  Lasting all;
  for (const GpuUse& gpu : use.gpus) {
    const double idle_s = closing_idle_s(gpu.usage);
    if (idle_s < least_s) continue;
    const bool is_named = gpu.split.seconds(Part::kTail) + gpu.split.seconds(Part::kUnusedGpus) +
                              gpu.split.seconds(Part::kNeverUsed) >
                          0;
    double gpu_s = gpu.split.seconds(part);
    if (is_open && !is_named && closing_part(use, gpu) == part) {
      const Maybe<> held_share = Maybe<>(gpu.split.observed_s()) / gpu.usage.observed_s();
      gpu_s = std::min(gpu.split.seconds(Part::kOtherIdle), idle_s * held_share.value_or(0));
    }
    all.gpus += gpu_s > 0 ? 1 : 0;
    all.gpu_s += gpu_s;
  }
  return all;
}

Maybe<> mean_when_active(const UsageSummary& usage, Metric metric) {
  return usage.when_active.at(index_of(metric)).mean() / kFixedPerUnit;
}

std::optional<LightLoad> light_load(const ClusterContext& context, const JobUse& use) {
  const Thresholds& thresholds = context.site.thresholds;
  const std::string_view models = context.table().symbols[use.job->gpu_models];
  if (!(use.job->gpus >= 1.0) || is_mig_slice(models) || !is_well_observed(use.split)) return {};

  LightLoad light{.gpu_s = in_use_s(use.split, use.basis)};
  for (const GpuLoad& gpu : loads_of(use, models)) {
    const Maybe<> listed_gib = gpu.spec != nullptr ? gpu.spec->memory_gib : Maybe<>{};
    const Maybe<> memory_gib = (gpu.memory_mib / kMibInGib).or_else(listed_gib);
    if (!(gpu.util_pct < thresholds.low_util_pct) || !gpu.peak_memory_mib || !memory_gib) return {};
    ++light.gpus;
    light.util_pct = std::max(light.util_pct, *gpu.util_pct);
    light.active_util_pct = greatest(light.active_util_pct, gpu.active_util_pct);
    light.peak_memory_gib = std::max(light.peak_memory_gib, *gpu.peak_memory_mib / kMibInGib);
    light.memory_gib = *memory_gib;
    light.spec = gpu.spec;
  }
  if (light.gpus == 0) return {};
  const bool is_one_mean = use.basis == Basis::kModelled &&
                           use.reported.front()->source == ReportedUse::Source::kSlurmUsage;
  light.gpus = is_one_mean ? *use.job->gpus : std::min(light.gpus, *use.job->gpus);
  if (light.gpu_s / light.gpus < thresholds.idle_tail_s) return {};
  return light;
}

}  // namespace gputally::actions
