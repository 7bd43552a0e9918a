#include "app/report/load_cluster.hpp"

#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/cluster/periods.hpp"
#include "analysis/cluster/telemetry/jobs_from_labels.hpp"
#include "app/common/time_flag.hpp"
#include "app/report/prometheus_input.hpp"
#include "app/report/stored_telemetry.hpp"
#include "app/slurm/adopt.hpp"
#include "app/slurm/live_slurm.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "history/read_history.hpp"
#include "history/slurm_rows.hpp"
#include "history/store_file.hpp"
#include "history/stored_jobs.hpp"
#include "history/usage/stored_usage.hpp"
#include "ingest/read_jobs.hpp"
#include "ingest/running_jobs.hpp"
#include "report/pseudonyms.hpp"

namespace gputally {
namespace {

Site site_of(const ClusterRequest& request, Site site) {
  if (request.gpus) {
    // The pools still tell which model a node has.
    for (GpuPool& pool : site.pools) pool.gpus = 0;
    site.pools.push_back({.gpus = *request.gpus});
  }
  request.prices.apply_to(site);
  return site;
}

/// Makes its answer the first of the inputs.
LiveSlurm add_sacct(ClusterRequest& request, const ReadOptions& reading) {
  // Joining telemetry takes a job's neighbours too.
  const bool is_alone =
      request.paths.empty() && request.store.empty() && request.prometheus_url.empty();
  LiveSlurm live = ask_slurm({.filter = filter_of(request, Clock::kUnix, reading),
                              .may_narrow = is_alone,
                              .store = request.store});
  request.paths.insert(request.paths.begin(), live.jobs.path());
  return live;
}

/// The settings' site, completed by what Slurm says now and by what it has told the store.
Site with_slurms_site(const ClusterRequest& request, const ReadOptions& reading, Site site,
                      const std::optional<LiveSlurm>& live,
                      std::optional<store::Database>& database, JobTable& table) {
  if (site.pools.empty()) site.pools = table.pools;
  std::vector<SlurmSite> sites;
  if (database) sites = history::read_slurm_sites(*database, between({}, {}));
  if (live) live->update(sites);
  if (sites.empty()) return site;
  adopt_slurm_sites(std::move(sites), filter_of(request, table.clock, reading),
                    static_cast<bool>(request.gpus), table, site);
  return site;
}

/// The store's jobs that the report needs, merged with those of any files.
JobTable history_of(const ClusterRequest& request, const ReadOptions& reading,
                    store::Database& database, JobRecords files) {
  if (reading.as_published) {
    throw UsageError("--as-published changes how files are read, and a store's have been read",
                     "Name the published files themselves.");
  }
  const std::optional<Clock> clock = history::clock_of(database);
  const JobFilter filter = clock ? filter_of(request, *clock, reading) : JobFilter{};
  return history::read_history(database, between(filter.since_s, filter.until_s), std::move(files));
}

std::optional<Telemetry> telemetry_of(const ClusterRequest& request, const Settings& settings,
                                      const SampleFiles& files, const ReadOptions& reading,
                                      std::optional<store::Database>& database, Site& site,
                                      JobTable& table) {
  std::vector<SampleInput> inputs = files.inputs(reading);
  if (!request.prometheus_url.empty()) {
    inputs.push_back(prometheus_input(request.prometheus_url, settings, table,
                                      filter_of(request, table.clock, reading)));
  }
  const auto window_on = [&](Clock clock) {
    const JobFilter filter = filter_of(request, clock, reading);
    return between(filter.since_s, filter.until_s);
  };
  const SampleRequest samples{.reading = reading,
                              .site = site,
                              .window_on = window_on,
                              .ingest = {.threads = request.threads},
                              .cut = request.cut,
                              .crew = request.crew.get()};
  std::optional<Telemetry> telemetry;
  if (database && history::usage_clock(*database)) {
    telemetry = stored_telemetry(*database, inputs, samples, site, table);
  } else if (!inputs.empty()) {
    telemetry = read_samples(inputs, samples, table);
  }
  if (table.jobs.empty() && telemetry) {
    add_jobs_from_labels(*telemetry, table);
  } else if (table.jobs.empty() && !table.reported_use.empty()) {
    add_jobs_from_labels({}, table);
  }
  return telemetry;
}

}  // namespace

void PriceFlags::apply_to(Site& site) const {
  if (per_gpu_hour) site.price_per_gpu_hour_by_model.clear();
  site.price_per_gpu_hour = per_gpu_hour.or_else(site.price_per_gpu_hour);
  site.price_per_kwh = per_kwh.or_else(site.price_per_kwh);
  site.carbon_g_per_kwh = carbon_g_per_kwh.or_else(site.carbon_g_per_kwh);
}

LoadedCluster::LoadedCluster(ClusterParts parts)
    : parts_(std::move(parts)),
      selection_(parts_.table, parts_.filter),
      context_{.selection = selection_,
               .site = parts_.site,
               .zone = parts_.zone,
               .names = *parts_.names,
               .as_published = parts_.as_published,
               .telemetry = parts_.telemetry ? &*parts_.telemetry : nullptr} {}

ReadOptions reading_of(const ClusterRequest& request, const Settings& settings) {
  ReadOptions reading = request.reading;
  reading.zone = settings.reading.zone;
  reading.job_columns = settings.reading.job_columns;
  reading.sample_columns = settings.reading.sample_columns;
  reading.states = settings.reading.states;
  return reading;
}

JobFilter filter_of(const ClusterRequest& request, Clock clock, const ReadOptions& reading) {
  JobFilter filter = request.filter;
  filter.since_s =
      parse_time_flag("--since", request.since, clock, reading).or_else(filter.since_s);
  filter.until_s = least(parse_time_flag("--until", request.until, clock, reading), filter.until_s);
  if (filter.until_s <= filter.since_s) {
    throw UsageError("--until is not later than --since",
                     "A date stands for the start of its day: January is --since 2025-01-01 "
                     "--until 2025-02-01.");
  }
  return filter;
}

ClusterParts load_cluster(ClusterRequest request, const Settings& settings) {
  const ReadOptions reading = reading_of(request, settings);
  auto names = request.anonymise ? std::make_shared<Pseudonyms>(settings.anonymise_key)
                                 : std::make_shared<Names>();
  std::optional<LiveSlurm> live;
  if (request.sacct) live = add_sacct(request, reading);
  SampleFiles sample_files;
  JobRecords files =
      read_records(request.paths, reading, {.threads = request.threads, .streams = request.streams},
                   &sample_files);
  if (live) live->describe(files.table);
  if (live && request.store.empty()) live->bound(files.table, request.filter);
  std::optional<store::Database> database;
  if (request.store.empty()) {
    settle_records(files);
  } else {
    database = history::open_store(request.store);
  }
  JobTable table =
      database ? history_of(request, reading, *database, std::move(files)) : std::move(files.table);
  if (table.as_of_s) {
    const JobFilter window = filter_of(request, table.clock, reading);
    warn_of_lost_ends(table, between(window.since_s, window.until_s));
  }
  if (const Maybe<> as_of_s = parse_time_flag("--as-of", request.as_of, table.clock, reading))
    count_running_jobs_until(table, *as_of_s);
  if (!settings.files.empty()) {
    table.notices.push_back(
        {.id = "settings-used",
         .text = "The site's settings, such as its capacity and prices, come from a file.",
         .example = to_clean_utf8(fmt::to_string(fmt::join(settings.files, ", ")))});
  }
  Site site =
      site_of(request, with_slurms_site(request, reading, settings.site, live, database, table));
  auto telemetry = telemetry_of(request, settings, sample_files, reading, database, site, table);
  JobFilter filter = filter_of(request, table.clock, reading);
  narrow_to_view(table, filter);
  return {.table = std::move(table),
          .telemetry = std::move(telemetry),
          .filter = std::move(filter),
          .site = std::move(site),
          .zone = reading.zone.value_or(TimeZone{}),
          .names = std::move(names),
          .as_published = reading.as_published};
}

}  // namespace gputally
