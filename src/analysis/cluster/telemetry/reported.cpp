#include "analysis/cluster/telemetry/reported.hpp"

#include <algorithm>
#include <cmath>
#include <string>

namespace gputally {
namespace {

const Job* attempt_of(const ReportedUse& use, std::span<const Job* const> attempts) {
  if (attempts.empty()) return nullptr;
  const auto miss_s = [&](const Job* job) {
    return std::abs(
        (use.start_s - job->start_s).or_else(use.seconds.widened() - job->run_s).value_or(0));
  };
  const Job* nearest = std::ranges::min(attempts, {}, miss_s);
  const bool is_another_run = use.start_s && nearest->start_s && miss_s(nearest) > kMinute;
  return is_another_run ? nullptr : nearest;
}

bool is_of_one_gpu(const ReportedUse* use) {
  return use->source != ReportedUse::Source::kSlurmUsage;
}

bool has_worked(const ReportedUse& use, const Thresholds& thresholds) {
  return use.util_mean_pct > 0.0F || use.util_max_pct.widened() >= thresholds.active_util_pct;
}

}  // namespace

ReportedByJob match_reported(const JobTable& table) {
  if (table.reported_use.empty()) return {};
  std::unordered_map<Symbol, std::vector<const Job*>> attempts;
  for (const Job& job : table.jobs) {
    if (!job.started || !job.uses_gpus()) continue;
    const Symbol id = table.symbols.find(table.id_of(job));
    const Symbol raw_id = job.raw_id == 0 ? id : table.symbols.find(std::to_string(job.raw_id));
    if (id != kNoSymbol) attempts[id].push_back(&job);
    if (raw_id != kNoSymbol && raw_id != id) attempts[raw_id].push_back(&job);
  }
  ReportedByJob reported;
  for (const ReportedUse& use : table.reported_use) {
    if (const Job* job = attempt_of(use, attempts[use.job_id])) reported[job].push_back(&use);
  }
  return reported;
}

TimeSplit modelled_shares(const Job& job, std::span<const ReportedUse* const> reported,
                          const Thresholds& thresholds) {
  std::vector<const ReportedUse*> uses;
  std::ranges::copy_if(reported, std::back_inserter(uses), [](const ReportedUse* use) {
    return static_cast<bool>(use->util_mean_pct);
  });
  const bool is_by_gpu = std::ranges::any_of(uses, is_of_one_gpu);
  if (is_by_gpu) std::erase_if(uses, std::not_fn(is_of_one_gpu));
  const auto count = static_cast<double>(uses.size());
  const double each_share = 1 / (is_by_gpu ? std::max(count, *job.gpus) : count);
  const bool any_worked = std::ranges::any_of(
      uses, [&](const ReportedUse* use) { return has_worked(*use, thresholds); });
  const bool is_whole = !is_by_gpu || count >= job.gpus;

  TimeSplit shares;
  for (const ReportedUse* use : uses) {
    const double share = each_share * *least(1.0, use->seconds.widened() / job.run_s);
    const double active = share * std::clamp(*use->util_mean_pct.widened() / 100, 0.0, 1.0);
    Part idle = Part::kOtherIdle;
    if (!has_worked(*use, thresholds) && (any_worked || is_whole)) {
      idle = any_worked ? Part::kUnusedGpus : Part::kNeverUsed;
    }
    shares.add(Part::kWorking, active);
    shares.add(idle, share - active);
  }
  return shares;
}

}  // namespace gputally
