#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "analysis/job/findings.hpp"
#include "analysis/review/review.hpp"
#include "base/text.hpp"

namespace gputally::review {
namespace {

constexpr std::size_t kRunsNamed = 10;
/// `DeviceUse::was_watched` counts the moments, of which a summary keeps none.
constexpr std::size_t kWatchedMoments = 5;

job::DeviceUse as_device(const GpuSeen& gpu, const Run& run, int place) {
  const auto seconds = [&](Part part) { return gpu.split.seconds(part); };
  job::DeviceUse device{
      .info = {.index = parse_digits<int>(gpu.index).value_or(place), .share = gpu.count},
      .node = excerpt(gpu.node),
      .measured_s = run.job->run_s.value_or(0),
      .idle_power_w = gpu.split.idle_j() / gpu.split.idle_s(),
      .behaviour = {.split = {.working_s = seconds(Part::kWorking),
                              .stalled_s = seconds(Part::kStalled),
                              .longest_stall_s = gpu.longest_stall_s,
                              .idle_start_s = seconds(Part::kStartUp),
                              .paused_s = seconds(Part::kMidRun),
                              .idle_tail_s = seconds(Part::kTail)},
                    .active_util_pct = gpu.active_util_pct,
                    .peak_memory_mib = gpu.peak_memory_mib,
                    .memory_total_mib = gpu.memory_mib}};
  if (gpu.is_unused) {
    device.behaviour.split = {.idle_start_s =
                                  run.seen.is_sampled() ? gpu.split.idle_s() : gpu.observed_s};
    device.behaviour.timeline.resize(kWatchedMoments);
  }
  return device;
}

job::JobUse as_job_use(const Run& run) {
  job::JobUse use;
  double gpus = 0;
  for (const GpuSeen& gpu : run.seen.gpus) {
    use.devices.push_back(as_device(gpu, run, static_cast<int>(use.devices.size())));
    use.ranks.push_back({.node = use.devices.back().node});
    gpus += gpu.count;
  }
  // One stands for those that were not seen, so that nothing is said of all its GPUs.
  if (gpus < run.job->gpus) use.devices.emplace_back();
  return use;
}

}  // namespace

std::vector<Finding> findings_of(std::span<const Run> runs, const Thresholds& thresholds) {
  std::vector<Finding> each;
  for (const Run& run : runs) {
    for (Finding& finding : job::findings_of(as_job_use(run), thresholds, true)) {
      finding.job_count = 1;
      finding.job_ids = {std::string(run.id)};
      // The request is for the advice to change, which knows more than one run.
      if (finding.command.starts_with("#SBATCH")) finding.command.clear();
      each.push_back(std::move(finding));
    }
  }
  std::ranges::stable_sort(each, std::greater{}, &Finding::gpu_hours);
  std::vector<Finding> findings;
  for (Finding& finding : each) {
    const auto sum = std::ranges::find(findings, finding.id, &Finding::id);
    if (sum == findings.end()) {
      findings.push_back(std::move(finding));
      continue;
    }
    sum->gpu_hours += finding.gpu_hours;
    sum->saved_gpu_kwh = sum->saved_gpu_kwh + finding.saved_gpu_kwh;
    ++sum->job_count;
    if (sum->job_ids.size() < kRunsNamed) sum->job_ids.push_back(finding.job_ids.front());
  }
  for (Finding& finding : findings) {
    if (runs.size() == 1) break;
    finding.title += fmt::format(
        " in {}{}",
        runs.front().id == runs.back().id ? "one attempt" : excerpt(finding.job_ids.front()),
        finding.job_count > 1 ? ", and likewise in " + counted(finding.job_count - 1, "other run")
                              : "");
  }
  std::ranges::stable_sort(findings, std::greater{}, &Finding::gpu_hours);
  return findings;
}

}  // namespace gputally::review
