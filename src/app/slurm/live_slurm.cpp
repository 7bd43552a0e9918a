#include "app/slurm/live_slurm.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "app/slurm/adopt.hpp"
#include "app/slurm/ask_site.hpp"
#include "app/slurm/resumption.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "history/slurm_rows.hpp"
#include "launch/slurm/accounting.hpp"
#include "model/slurm_notices.hpp"

namespace gputally {
namespace {

namespace slurm = launch::slurm;

constexpr const char* kSacctInputName = "sacct";
constexpr double kUsualWindowS = 30 * kDay;
/// slurmctld holds records back while it cannot reach slurmdbd, so the latest may be incomplete.
constexpr double kLateRecordsS = kDay;

Period window_to_ask(const JobFilter& filter, const Resumption& stored, double now_s) {
  const double end_s = *least(filter.until_s, now_s);
  Maybe<> begin_s = stored.end_s - kLateRecordsS;
  if (stored.lacks_a_cluster || stored.end_s > end_s)
    begin_s = least(begin_s, end_s - kUsualWindowS);
  begin_s = filter.since_s.or_else(begin_s);
  if (begin_s <= end_s) return {.begin_s = *begin_s, .end_s = end_s};
  throw UsageError("--since lies in the future", "Check it, and --timezone.");
}

/// The filter's clusters, or else the local one.
std::vector<std::string> clusters_meant(const JobFilter& filter) {
  if (filter.clusters.empty()) return {slurm::local_cluster()};
  std::vector<std::string> known;
  for (slurm::Record& record : slurm::show({"cluster"}, {"Cluster"}))
    known.push_back(record["Cluster"]);
  std::vector<std::string> meant;
  for (const std::string& name : filter.clusters) {
    // sacct would answer with no jobs, and that would pass for an idle cluster.
    if (std::ranges::count(known, name) == 0) {
      throw UsageError("Slurm knows no cluster '" + excerpt(name) + "'",
                       "`sacctmgr show cluster` lists their names.");
    }
    if (std::ranges::count(meant, name) == 0) meant.push_back(name);
  }
  return meant;
}

Notice narrowed_notice() {
  return {.id = kPartialView,
          .text =
              "sacct was asked only for the selected jobs, so nothing is judged against the rest "
              "of the cluster."};
}

Notice purged_notice(double kept_s) {
  return {.id = "slurm-purged",
          .level = Notice::Level::kWarning,
          .text = "Slurm keeps jobs for only " + readable_duration(kept_s) +
                  ", so the time before that is not covered.",
          .remedy = "Import more often than PurgeJobAfter in slurmdbd.conf."};
}

}  // namespace

void LiveSlurm::describe(JobTable& table) const {
  table.notices.insert(table.notices.end(), notices.begin(), notices.end());
  const auto input = std::ranges::find(table.inputs, jobs.path(), &InputReport::path);
  if (input == table.inputs.end()) return;
  input->path = kSacctInputName;
  // An empty export is a mistake in its flags, and an empty answer only a quiet time.
  const auto index = static_cast<std::size_t>(input - table.inputs.begin());
  std::erase_if(table.notices, [&](const Notice& notice) {
    return notice.id == "no-rows" && notice.input == index;
  });
  if (is_by_id) return;
  Extent& extent = input->extent;
  // Before the first job on record, the cluster may not have existed.
  const Maybe<> first_s = least(extent.first_arrival_s, known_since_s);
  if (!first_s) return;
  const double begin_s = std::clamp(*greatest(first_s, kept_since_s), window.begin_s, window.end_s);
  extent.first_arrival_s = extent.first_start_s = extent.first_end_s = begin_s;
  extent.last_arrival_s = extent.last_start_s = extent.last_end_s = extent.taken_s = window.end_s;
}

void LiveSlurm::bound(const JobTable& table, JobFilter& filter) const {
  const auto is_of_jobs = [](const InputReport& input) { return !input.holds_samples; };
  // Other exports may well be of other times.
  if (is_by_id || std::ranges::count_if(table.inputs, is_of_jobs) != 1) return;
  const Maybe<> first_s = std::ranges::find_if(table.inputs, is_of_jobs)->extent.first_arrival_s;
  filter.since_s = filter.since_s.or_else(first_s < window.end_s ? first_s : window.begin_s);
  if (filter.since_s < window.end_s) filter.until_s = window.end_s;
}

void LiveSlurm::update(std::vector<SlurmSite>& known) const {
  for (const SlurmSite& site : sites) {
    auto same = std::ranges::find(known, site.cluster, &SlurmSite::cluster);
    if (same == known.end()) same = known.insert(same, {.cluster = site.cluster});
    same->update(site);
  }
}

void LiveSlurm::keep_sites(store::Database& database) const {
  for (const SlurmSite& site : sites) history::keep_slurm_answer(database, site);
}

LiveSlurm ask_slurm(const SlurmRequest& request) {
  const JobFilter& filter = request.filter;
  const double now_s = std::floor(unix_now_s());
  const slurm::Accounting accounting = slurm::ask_accounting();
  const bool sees_all = !accounting.hides("jobs");
  const std::vector<std::string> clusters = clusters_meant(filter);
  Resumption stored = find_resumption(request.store, request.patience_s, clusters, sees_all);
  const Period window = window_to_ask(filter, stored, now_s);
  slurm::JobQuery query{.clusters = filter.clusters,
                        .window = window,
                        .longest_query_s = accounting.longest_query_s,
                        .refreshed = std::move(stored.unfinished)};
  if (request.may_narrow) {
    query.ids = filter.job_ids;
    query.users = filter.users;
    query.accounts = filter.accounts;
  }
  const bool is_narrowed = !(query.ids.empty() && query.users.empty() && query.accounts.empty());
  if (is_narrowed) query.slice_s = kUsualWindowS;

  LiveSlurm live{.window = window,
                 .jobs = slurm::SacctExport(query),
                 .is_by_id = !query.ids.empty(),
                 .known_since_s = stored.end_s,
                 .kept_since_s = now_s - accounting.keeps_jobs_s};
  if (is_narrowed || !sees_all)
    live.notices.push_back(sees_all ? narrowed_notice() : hidden_jobs_notice());
  if (window.begin_s < live.kept_since_s && !live.is_by_id)
    live.notices.push_back(purged_notice(*accounting.keeps_jobs_s));
  for (const std::string& cluster : clusters) {
    SlurmSite site = ask_site({.cluster = cluster,
                               .is_local = filter.clusters.empty(),
                               .window = window,
                               .tells_events = !accounting.hides("events"),
                               .tells_reservations = !accounting.hides("reservations"),
                               .kept_since_s = now_s - accounting.keeps_events_s},
                              live.notices);
    site.asked.add(window);
    if (sees_all) site.with_all_jobs.add(window);
    live.sites.push_back(std::move(site));
  }
  return live;
}

}  // namespace gputally
