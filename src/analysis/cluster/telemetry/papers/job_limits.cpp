#include "analysis/cluster/telemetry/papers/job_limits.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "analysis/cluster/telemetry/gpu_ratings.hpp"
#include "analysis/cluster/telemetry/papers/published.hpp"

namespace gputally::papers {
namespace {

constexpr double kAtLimitPct = 99;
constexpr std::array kCapShares{0.6, 0.8};
constexpr double kCapStepW = 25;
constexpr std::size_t kMostLimits = 3;

/// In the order of `Resource`.
std::array<Maybe<>, kResourceCount> peaks_pct_of(const JobFigures& job, Method method) {
  const bool as_published = method == Method::kAsPublished;
  const Maybe<> pcie_mb_s =
      as_published || job.has_supercloud_pcie ? kSuperCloudPcieMbS : Maybe<>{};
  return {job.util_max_pct, job.bandwidth_max_pct,
          as_published ? job.memory_max_mib * 100.0 / kSuperCloudMemoryMib : job.memory_max_pct,
          job.pcie_rx_max_mb_s * 100.0 / pcie_mb_s, job.pcie_tx_max_mb_s * 100.0 / pcie_mb_s};
}

/// The commonest first.
std::vector<double> power_limits_w(const Telemetry* telemetry) {
  if (telemetry == nullptr) return {};
  std::map<double, int> gpus_with;
  for (const Device& device : telemetry->devices) {
    if (const Maybe<> limit_w = power_limit_w_of(device)) ++gpus_with[*limit_w];
  }
  const auto keys = std::views::keys(gpus_with);
  std::vector<double> limits_w(keys.begin(), keys.end());
  std::ranges::stable_sort(limits_w, {}, [&](double limit_w) { return -gpus_with.at(limit_w); });
  limits_w.resize(std::min(limits_w.size(), kMostLimits));
  return limits_w;
}

std::set<double> caps_w_for(const ClusterContext& context, double highest_w) {
  std::vector<double> limits_w = power_limits_w(context.telemetry);
  if (limits_w.empty()) limits_w.push_back(highest_w);
  std::set<double> caps_w(kSuperCloudCapsW.begin(), kSuperCloudCapsW.end());
  for (const double limit_w : limits_w) {
    for (const double share : kCapShares) {
      caps_w.insert(kCapStepW * std::max(1.0, std::round(share * limit_w / kCapStepW)));
    }
  }
  return caps_w;
}

PowerCap try_cap(std::span<const JobFigures> jobs, double cap_w) {
  PowerCap cap{.cap_w = cap_w};
  for (const JobFigures& job : jobs) {
    if (!job.power_max_w || !job.gpu_power_w) continue;
    if (job.power_max_w <= cap_w) {
      cap.untouched.add(job.gpu_s);
    } else {
      (job.gpu_power_w <= cap_w ? cap.peak_only : cap.mean_affected).add(job.gpu_s);
    }
  }
  return cap;
}

}  // namespace

std::vector<Bottleneck> bottlenecks(std::span<const JobFigures> jobs, Method method) {
  std::vector<Bottleneck> all;
  for (std::size_t a = 0; a < kResourceCount; ++a) {
    for (std::size_t b = a; b < kResourceCount; ++b) {
      all.push_back({.first = static_cast<Resource>(a), .second = static_cast<Resource>(b)});
    }
  }
  for (const JobFigures& job : jobs) {
    const auto peaks_pct = peaks_pct_of(job, method);
    for (Bottleneck& each : all) {
      const Maybe<> first = peaks_pct[static_cast<std::size_t>(each.first)];
      const Maybe<> second = peaks_pct[static_cast<std::size_t>(each.second)];
      if (first && second) each.judged.add(job.gpu_s);
      if (first >= kAtLimitPct && second >= kAtLimitPct) each.limited.add(job.gpu_s);
    }
  }
  std::erase_if(all, [](const Bottleneck& each) { return each.judged.attempts() == 0; });
  return all;
}

JobPower job_power(const ClusterContext& context, std::span<const JobFigures> jobs) {
  Maybe<> highest_w;
  for (const JobFigures& job : jobs) highest_w = greatest(highest_w, job.power_max_w);
  if (!highest_w) return {};
  JobPower power{.mean_w = scatter_over(jobs, &Figures::power_w, round_top(*highest_w)),
                 .max_w = scatter_over(jobs, &Figures::power_max_w, round_top(*highest_w))};
  for (const double cap_w : caps_w_for(context, *highest_w)) {
    power.caps.push_back(try_cap(jobs, cap_w));
  }
  return power;
}

}  // namespace gputally::papers
