#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>

#include <unistd.h>

#include "analysis/cluster/periods.hpp"
#include "analysis/cluster/telemetry/jobs_from_labels.hpp"
#include "app/job/sources.hpp"
#include "app/report/prometheus_input.hpp"
#include "base/text.hpp"
#include "history/store_file.hpp"
#include "history/usage/stored_usage.hpp"
#include "ingest/read_jobs.hpp"
#include "model/stored_samples.hpp"

namespace gputally::review {
namespace {

/// Their samples can take as long to fetch as the job's own, so only the latest few are.
constexpr std::size_t kOthersSampled = 3;
constexpr std::string_view kStoreName = "the store";

/// The name is `CLUSTER_JOB_START_rRESTARTS_STEP_NODE.csv`, or outside Slurm `ID.csv`.
bool is_named_after(const std::string& stem, const std::set<std::string>& ids) {
  for (const std::string_view part : split(stem, '_')) {
    if (ids.contains(std::string(part))) return true;
  }
  return ids.contains(stem);
}

/// The readable files in `Sources::recordings` that are named after any of the ids.
std::vector<std::string> find_recordings(Sources& sources, const std::set<std::string>& ids) {
  std::vector<std::string> paths;
  std::int64_t closed = 0;
  for (const std::string& folder : sources.recordings) {
    std::error_code fault;
    for (std::filesystem::directory_iterator entry(folder, fault);
         !fault && entry != std::filesystem::directory_iterator(); entry.increment(fault)) {
      const std::filesystem::path& path = entry->path();
      const std::string name = path.filename().string();
      if (!contains(name, ".csv") || !is_named_after(name.substr(0, name.rfind(".csv")), ids))
        continue;
      if (access(path.c_str(), R_OK) == 0) {
        paths.push_back(path.string());
      } else {
        ++closed;
      }
    }
    // The settings may name a folder that only some users have.
    if (fault && !sources.request.recordings.empty())
      throw UsageError(folder + ": " + fault.message(), "--recordings takes a folder.");
  }
  if (closed > 0) {
    sources.notices.push_back(
        {.id = "recordings-closed",
         .text = "You may not read " + counted(closed, "recording") + " of this job or its like.",
         .remedy = "They show here once the site has imported them into its store."});
  }
  std::ranges::sort(paths);
  return paths;
}

SampleFiles recordings_of(Sources& sources, const std::set<std::string>& ids) {
  SampleFiles files;
  for (const std::string& path : find_recordings(sources, ids)) {
    sources.try_source("recording-unreadable", "A recording was left out.",
                       [&] { read_records({path}, sources.reading, {}, &files); });
  }
  return files;
}

Telemetry read_within(Period period, const std::vector<SampleInput>& inputs, const Sources& sources,
                      const Site& site, JobTable& table) {
  Telemetry telemetry = read_samples(inputs,
                                     {.reading = sources.reading,
                                      .site = site,
                                      .window_on = [period](Clock) { return period; },
                                      .ingest = {.threads = sources.request.inputs.threads}},
                                     table);
  // It speaks of flags that this command lacks, and the review says what was not seen.
  std::erase_if(table.notices, [](const Notice& notice) { return notice.id == "no-samples"; });
  return telemetry;
}

class Observer {
 public:
  Observer(Sources& sources, Site& site, JobTable& table)
      : sources_(sources), site_(site), table_(table) {}

  /// With no telemetry, this takes the figures that other tools reported.
  void join(const Telemetry* telemetry, Origin origin, std::span<Run* const> runs) const {
    JobFilter window;
    for (const Run* run : runs) {
      const Job& job = *run->job;
      window.since_s = least(window.since_s, job.run_s ? job.placed_s() - 1.0 : Maybe<>{});
      window.until_s = greatest(window.until_s, job.placed_s() + job.run_s + 1.0);
    }
    const Selection selection(table_, window);
    const TimeZone zone = sources_.reading.zone.value_or(TimeZone{});
    const Names names;
    observe({.selection = selection,
             .site = site_,
             .zone = zone,
             .names = names,
             .telemetry = telemetry},
            origin, runs);
  }

  void read_files(const SampleFiles& files, Origin origin, std::span<Run* const> runs) {
    if (files.empty()) return;
    const std::vector<Spell> spells = spells_of(table_, jobs_of(runs));
    const Period period = spells.empty()
                              ? between({}, {})
                              : between(spells.front().period.begin_s, spells.back().period.end_s);
    const Telemetry telemetry =
        read_within(period, files.inputs(sources_.reading), sources_, site_, table_);
    join(&telemetry, origin, runs);
  }

  void read_recordings(std::span<Run* const> runs) {
    std::set<std::string> ids;
    for (const Run* run : runs) {
      ids.insert(run->job->raw_id == 0 ? std::string(run->id) : std::to_string(run->job->raw_id));
    }
    sources_.try_source("recording-unreadable", "The recordings were not read.", [&] {
      read_files(recordings_of(sources_, ids), {.name = "recordings"}, runs);
    });
  }

  void read_store(std::span<Run* const> runs) {
    store::Database database = history::open_store(sources_.store, kStorePatienceS);
    for_each_spell(runs, {.name = kStoreName}, [&](const Spell& spell) {
      return history::read_usage(
          database, {.period = spell.period, .nodes = spell.nodes, .is_for_jobs = true}, site_,
          table_);
    });
  }

  void ask_prometheus(std::span<Run* const> runs) {
    for_each_spell(runs, {.name = "Prometheus"}, [&](const Spell& spell) {
      const JobFilter filter{.since_s = spell.period.begin_s, .until_s = spell.period.end_s};
      const SampleInput input =
          prometheus_input(sources_.prometheus_url, sources_.settings, table_, filter, spell.nodes);
      return read_within(spell.period, {input}, sources_, site_, table_);
    });
  }

 private:
  static std::vector<const Job*> jobs_of(std::span<Run* const> runs) {
    std::vector<const Job*> jobs;
    std::ranges::transform(runs, std::back_inserter(jobs), &Run::job);
    return jobs;
  }

  /// Only for the runs of which more could be known.
  void for_each_spell(std::span<Run* const> runs, Origin origin,
                      const std::function<std::optional<Telemetry>(const Spell&)>& fetch) const {
    const bool is_stored = origin.name == kStoreName;
    std::vector<Run*> wanting;
    std::ranges::copy_if(runs, std::back_inserter(wanting), [](const Run* run) {
      return !run->seen.is_sampled() || !run->seen.is_watched();
    });
    for (const Spell& spell : spells_of(table_, jobs_of(wanting))) {
      const std::optional<Telemetry> telemetry = fetch(spell);
      std::vector<Run*> within;
      std::ranges::copy_if(wanting, std::back_inserter(within), [&](const Run* run) {
        return run->job->start_s >= spell.period.begin_s && run->job->start_s < spell.period.end_s;
      });
      // A store keeps five-minute sums, which it may have had to split at a run's edges.
      if (is_stored && has_apportioned_sums(table_)) origin.sums_basis = Basis::kApportioned;
      if (telemetry) join(&*telemetry, origin, within);
    }
  }

  Sources& sources_;
  Site& site_;
  JobTable& table_;
};

}  // namespace

void observe_labelled(Sources& sources, Site& site, JobTable& table, const Telemetry& telemetry,
                      std::span<Run* const> runs) {
  Observer(sources, site, table).join(&telemetry, {.name = "samples"}, runs);
}

std::optional<Telemetry> make_jobs_from_labels(Sources& sources, const Site& site,
                                               JobTable& table) {
  std::vector<SampleInput> inputs = sources.sample_files.inputs(sources.reading);
  std::ranges::move(recordings_of(sources, {sources.request.id}).inputs(sources.reading),
                    std::back_inserter(inputs));
  if (inputs.empty() && table.reported_use.empty()) return std::nullopt;
  Telemetry telemetry;
  if (!inputs.empty()) telemetry = read_within(between({}, {}), inputs, sources, site, table);
  add_jobs_from_labels(telemetry, table);
  // That the samples end with it does not show that it goes on.
  for (Job& job : table.jobs) job.state = State::kUnknown;
  return telemetry;
}

void observe_runs(Sources& sources, Site& site, JobTable& table, std::span<Run* const> own,
                  std::span<Run* const> others) {
  std::vector<Run*> all(own.begin(), own.end());
  all.insert(all.end(), others.begin(), others.end());
  std::erase_if(all, [](const Run* run) { return !run->job->started || !run->job->uses_gpus(); });
  if (all.empty()) return;
  Observer observer(sources, site, table);
  observer.join(nullptr, {}, all);
  observer.read_files(sources.sample_files, {.name = "files"}, all);
  observer.read_recordings(all);
  if (!sources.store.empty()) {
    sources.try_source("store-failed", "The store's telemetry was not read.", [&] {
      observer.read_store(own);
      observer.read_store(others);
    });
  }
  if (sources.prometheus_url.empty() || table.clock != Clock::kUnix) return;
  const bool has_answered = sources.try_source("prometheus-failed", "Prometheus gave no samples.",
                                               [&] { observer.ask_prometheus(own); });
  for (Run* const& run : others.first(has_answered ? std::min(kOthersSampled, others.size()) : 0)) {
    if (sources.try_source("prometheus-lacks-runs", "Prometheus gave no samples of an earlier run.",
                           [&] { observer.ask_prometheus({&run, 1}); }))
      continue;
    // It forgets after some weeks.
    sources.notices.back().level = Notice::Level::kNote;
    break;
  }
}

}  // namespace gputally::review
