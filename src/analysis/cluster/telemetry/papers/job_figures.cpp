#include "analysis/cluster/telemetry/papers/job_figures.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/cluster/studies/life_cycle.hpp"
#include "analysis/cluster/telemetry/gpu_ratings.hpp"
#include "analysis/cluster/telemetry/papers/curve.hpp"
#include "analysis/cluster/telemetry/papers/published.hpp"

namespace gputally::papers {
namespace {

using Source = ReportedUse::Source;

constexpr double kLongestDroppedS = 30;
constexpr std::array kMeans{&Figures::util_pct, &Figures::bandwidth_pct, &Figures::power_w,
                            &Figures::pcie_rx_mb_s, &Figures::pcie_tx_mb_s};
constexpr std::array kPeaks{&Figures::util_max_pct,     &Figures::bandwidth_max_pct,
                            &Figures::memory_max_mib,   &Figures::memory_max_pct,
                            &Figures::power_max_w,      &Figures::gpu_power_w,
                            &Figures::pcie_rx_max_mb_s, &Figures::pcie_tx_max_mb_s};

Figures figures_of(const UsageSummary& usage, Maybe<> memory_mib) {
  using enum Metric;
  return {.util_pct = usage.of(kGpuUtil).mean(),
          .bandwidth_pct = usage.of(kMemoryUtil).mean(),
          .power_w = usage.of(kPower).mean(),
          .pcie_rx_mb_s = usage.of(kPcieRx).mean(),
          .pcie_tx_mb_s = usage.of(kPcieTx).mean(),
          .util_max_pct = usage.of(kGpuUtil).max(),
          .bandwidth_max_pct = usage.of(kMemoryUtil).max(),
          .memory_max_mib = usage.of(kMemoryUsed).max(),
          .memory_max_pct = usage.of(kMemoryUsed).max() * 100.0 / memory_mib,
          .power_max_w = usage.of(kPower).max(),
          .gpu_power_w = usage.of(kPower).mean(),
          .pcie_rx_max_mb_s = usage.of(kPcieRx).max(),
          .pcie_tx_max_mb_s = usage.of(kPcieTx).max()};
}

Figures figures_of(const ReportedUse& use) {
  Maybe<> memory_mib = use.memory_total_mib.widened();
  if (use.source == Source::kSuperCloud) memory_mib = memory_mib.or_else(kSuperCloudMemoryMib);
  return {.util_pct = use.util_mean_pct.widened(),
          .bandwidth_pct = use.memory_util_mean_pct.widened(),
          .power_w = use.power_mean_w.widened(),
          .pcie_rx_mb_s = use.pcie_rx_mean_mb_s.widened(),
          .pcie_tx_mb_s = use.pcie_tx_mean_mb_s.widened(),
          .util_max_pct = use.util_max_pct.widened(),
          .bandwidth_max_pct = use.memory_util_max_pct.widened(),
          .memory_max_mib = use.memory_used_max_mib.widened(),
          .memory_max_pct = use.memory_used_max_mib.widened() * 100.0 / memory_mib,
          .power_max_w = use.power_max_w.widened(),
          .gpu_power_w = use.power_mean_w.widened(),
          .pcie_rx_max_mb_s = use.pcie_rx_max_mb_s.widened(),
          .pcie_tx_max_mb_s = use.pcie_tx_max_mb_s.widened()};
}

/// Makes a job's figures of its GPUs'.
class Combiner {
 public:
  explicit Combiner(Method method) : is_studys_(method != Method::kDefault) {}

  void add(const Figures& gpu, double weight) {
    for (std::size_t i = 0; i < kMeans.size(); ++i) {
      means_[i].add(gpu.*kMeans[i], is_studys_ ? 1 : weight);
    }
    for (std::size_t i = 0; i < kPeaks.size(); ++i) {
      mean_peaks_[i].add(gpu.*kPeaks[i]);
      peaks_[i] = greatest(peaks_[i], gpu.*kPeaks[i]);
    }
  }

  /// Leaves the figures that `job` already has.
  void fill(Figures& job) const {
    for (std::size_t i = 0; i < kMeans.size(); ++i) {
      if (!(job.*kMeans[i])) job.*kMeans[i] = means_[i].get();
    }
    for (std::size_t i = 0; i < kPeaks.size(); ++i) {
      if (!(job.*kPeaks[i])) job.*kPeaks[i] = is_studys_ ? mean_peaks_[i].get() : peaks_[i];
    }
  }

 private:
  bool is_studys_;
  std::array<Mean, kMeans.size()> means_;
  std::array<Mean, kPeaks.size()> mean_peaks_;
  std::array<Maybe<>, kPeaks.size()> peaks_;
};

using MemorySizes = std::map<const Device*, Maybe<>>;

void fill_from_samples(JobFigures& job, Method method, MemorySizes& sizes) {
  if (job.use->gpus.empty()) return;
  Combiner combiner(method);
  for (const GpuUse& gpu : job.use->gpus) {
    const auto [size, is_new] = sizes.try_emplace(gpu.device);
    if (is_new) size->second = memory_mib_of(*gpu.device);
    combiner.add(figures_of(gpu.usage, size->second), static_cast<double>(gpu.usage.samples));
  }
  combiner.fill(job);
}

void fill_from_reports(JobFigures& job, Method method) {
  for (const Source source : {Source::kSuperCloud, Source::kJobstats, Source::kSlurmUsage}) {
    if (std::ranges::count(job.use->reported, source, &ReportedUse::source) == 0) continue;
    Combiner combiner(method);
    for (const ReportedUse* use : job.use->reported) {
      if (use->source == source) combiner.add(figures_of(*use), 1);
    }
    const bool lacked_pcie = !job.pcie_rx_max_mb_s;
    combiner.fill(job);
    job.has_supercloud_pcie |= source == Source::kSuperCloud && lacked_pcie && job.pcie_rx_max_mb_s;
  }
}

/// One instant says nothing of a job's means and peaks.
bool spans_time(const GpuUse& gpu) {
  return gpu.usage.metered_ms > 0 || gpu.usage.observed_s() > 0;
}

bool was_measured_too_briefly(const JobUse& use) {
  Mean seconds;
  for (const ReportedUse* reported : use.reported) seconds.add(reported->seconds.widened());
  return seconds.get() <= kLongestDroppedS;
}

/// By place in the job table.
std::vector<bool> kept_jobs(const Selection& selection) {
  const std::vector<bool> by_attempt = studies::kept_by_supercloud(selection);
  std::vector<bool> kept(selection.table.jobs.size());
  for (std::size_t i = 0; i < by_attempt.size(); ++i) {
    kept[selection.gpu_attempts[i].job - selection.table.jobs.data()] = by_attempt[i];
  }
  return kept;
}

void measure_memory_against_the_largest(std::vector<JobFigures>& jobs) {
  Maybe<> largest_mib;
  for (const JobFigures& job : jobs) largest_mib = greatest(largest_mib, job.memory_max_mib);
  for (JobFigures& job : jobs) job.memory_max_pct = job.memory_max_mib * 100.0 / largest_mib;
}

}  // namespace

std::vector<JobFigures> job_figures(const ClusterContext& context, const Join& join,
                                    Method method) {
  const bool is_studys = method != Method::kDefault;
  const std::vector<bool> kept = is_studys ? kept_jobs(context.selection) : std::vector<bool>();
  MemorySizes sizes;
  std::vector<JobFigures> jobs;
  jobs.reserve(join.jobs.size());
  for (const JobUse& use : join.jobs) {
    if (use.reported.empty() && std::ranges::none_of(use.gpus, spans_time)) continue;
    if (is_studys &&
        (!kept[use.job - context.table().jobs.data()] || was_measured_too_briefly(use))) {
      continue;
    }
    JobFigures& job = jobs.emplace_back();
    job.use = &use;
    job.gpu_s = use.split.total_s();
    if (is_studys) fill_from_reports(job, method);
    fill_from_samples(job, method, sizes);
    if (!is_studys) fill_from_reports(job, method);
  }
  if (method == Method::kAsPublished) measure_memory_against_the_largest(jobs);
  return jobs;
}

}  // namespace gputally::papers
