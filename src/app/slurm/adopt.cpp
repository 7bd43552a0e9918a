#include "app/slurm/adopt.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "analysis/cluster/periods.hpp"
#include "model/gpu_models.hpp"
#include "model/slurm_notices.hpp"

namespace gputally {
namespace {

/// What is known lasts until more is, and the earliest goes back for ever.
std::vector<GpuPool> without_gaps(const std::vector<GpuPool>& pools) {
  std::vector<GpuPool> stretched = pools;
  for (GpuPool& pool : stretched) {
    Maybe<> next_s;
    bool is_earliest = true;
    for (const GpuPool& other : pools) {
      if (other.from_s < pool.from_s) is_earliest = false;
      if (other.until_s > pool.until_s)
        next_s = least(next_s, greatest(other.from_s, pool.until_s));
    }
    if (is_earliest) pool.from_s = {};
    pool.until_s = next_s;
  }
  return stretched;
}

bool has_any_gpu(const SlurmSite& site) {
  return std::ranges::any_of(site.pools, [](const GpuPool& pool) { return pool.gpus > 0; });
}

/// Whether they are all the clusters on which the selected jobs had GPUs.
bool account_for_jobs(const std::vector<SlurmSite>& sites, const JobFilter& filter,
                      const JobTable& table) {
  std::set<Symbol> clusters;
  for (const Job& job : table.jobs) {
    if (job.uses_gpus() && job.cluster != kNoSymbol) clusters.insert(job.cluster);
  }
  return std::ranges::all_of(clusters, [&](Symbol cluster) {
    const std::string_view name = table.symbols[cluster];
    return std::ranges::count(sites, name, &SlurmSite::cluster) > 0 ||
           (!filter.clusters.empty() && std::ranges::count(filter.clusters, name) == 0);
  });
}

/// Whether Slurm told its events for all the time in `window` that there are jobs from.
bool tells_events(const SlurmSite& site, const JobTable& table, Period window) {
  PeriodSet with_jobs;
  for (const InputReport& input : table.inputs) {
    if (input.extent.first_arrival_s)
      with_jobs.add(between(input.extent.first_arrival_s, input.extent.last_arrival_s));
  }
  return !site.with_events.within(window).empty() &&
         with_jobs.within(window).without(site.with_events).empty();
}

Notice capacity_notice(const std::vector<GpuPool>& pools, bool is_dated) {
  Notice notice{.id = kCapacityFromSlurm,
                .text = "The capacity is Slurm's.",
                .remedy = "--gpus, or a [[pool]] in the settings, takes its place."};
  if (!is_dated) {
    notice.text +=
        " Its events are not known for the whole time, so neither are outages, and where they are "
        "not, the nodes are those that it had when it was asked.";
  }
  if (std::ranges::any_of(pools, is_mig_slice, &GpuPool::model))
    notice.text += " As in the jobs, a MIG slice counts as one, and its card as none.";
  return notice;
}

}  // namespace

Notice hidden_jobs_notice() {
  return {.id = kPartialView,
          .level = Notice::Level::kWarning,
          .text =
              "Slurm's PrivateData hid other people's jobs, so these figures are not the whole "
              "cluster's, and samples that name no job may be of others' work.",
          .remedy = "For all of them, ask as root or as one of Slurm's operators."};
}

void adopt_slurm_sites(std::vector<SlurmSite> sites, const JobFilter& filter, bool is_counted,
                       JobTable& table, Site& site) {
  const Period window = between(filter.since_s, filter.until_s);
  std::erase_if(sites, [&](const SlurmSite& each) {
    return !filter.clusters.empty() && std::ranges::count(filter.clusters, each.cluster) == 0;
  });
  const auto hides_jobs = [&](const SlurmSite& each) {
    return !each.asked.within(window).without(each.with_all_jobs).empty();
  };
  if (std::ranges::any_of(sites, hides_jobs) && !has_notice(table, kPartialView))
    table.notices.push_back(hidden_jobs_notice());

  std::erase_if(sites, std::not_fn(has_any_gpu));
  if (sites.empty() || !account_for_jobs(sites, filter, table)) return;
  const bool is_dated = std::ranges::all_of(
      sites, [&](const SlurmSite& each) { return tells_events(each, table, window); });
  if (site.outages.empty() && is_dated) {
    // One of no nodes says that they are known, even if there were none.
    site.outages.emplace_back();
    for (const SlurmSite& each : sites)
      site.outages.insert(site.outages.end(), each.outages.begin(), each.outages.end());
  }
  if (!site.pools.empty()) return;
  for (const SlurmSite& each : sites) {
    for (GpuPool& pool : without_gaps(each.pools)) site.pools.push_back(std::move(pool));
  }
  if (!is_counted) table.notices.push_back(capacity_notice(site.pools, is_dated));
}

void narrow_to_view(const JobTable& table, JobFilter& filter) {
  if (!has_notice(table, kPartialView) || filter.narrows()) return;
  std::set<Symbol> users;
  for (const Job& job : table.jobs) users.insert(job.user);
  if (users.empty()) users.insert(kNoSymbol);
  for (const Symbol user : users) filter.users.emplace_back(table.symbols[user]);
}

}  // namespace gputally
