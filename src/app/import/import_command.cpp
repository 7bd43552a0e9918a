#include "app/import/import_command.hpp"

#include <optional>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "app/import/import_samples.hpp"
#include "app/slurm/live_slurm.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "history/keep_jobs.hpp"
#include "ingest/read_jobs.hpp"
#include "report/cluster/input_summaries.hpp"

namespace gputally {
namespace {

Document import_document(const std::string& path, history::KeptJobs kept, bool simulated) {
  JobTable read{.inputs = std::move(kept.inputs), .notices = std::move(kept.notices)};
  return {.title = "Import",
          .subtitle = to_clean_utf8(path),
          .simulated = simulated,
          .answer = {kept.added == 0 && kept.updated == 0
                         ? "No attempt is new to the store."
                         : fmt::format("Added {}, and updated {}.", counted(kept.added, "attempt"),
                                       with_thousands(kept.updated))},
          .sections = {{.key = "import",
                        .title = "Import",
                        .facts = {{.key = "import.attempts_added",
                                   .label = "Attempts added",
                                   .unit = Unit::kCount,
                                   .value = kept.added},
                                  {.key = "import.attempts_updated",
                                   .label = "Attempts updated",
                                   .unit = Unit::kCount,
                                   .value = kept.updated}}}},
          .inputs = summarise_inputs(read, Names()),
          .notices = std::move(read.notices),
          .hint = ""};
}

void tell_of_sacct(Period window, const TimeZone& zone, Document& document) {
  document.zone = zone;
  document.answer.insert(
      document.answer.begin(),
      fmt::format("Asked Slurm about {}, from {} to {}.", readable_duration(window.length_s()),
                  zone.iso(window.begin_s), zone.iso(window.end_s)));
  for (const auto& [key, label, time_s] :
       {std::tuple("import.sacct_from", "Asked Slurm from", window.begin_s),
        std::tuple("import.sacct_until", "Asked Slurm until", window.end_s)}) {
    document.sections.front().facts.push_back(
        {.key = key, .label = label, .unit = Unit::kTime, .value = time_s});
  }
}

}  // namespace

std::string store_to_use(const std::string& flag, const Settings& settings) {
  if (!flag.empty()) return flag;
  if (!settings.sources.store.empty()) return settings.sources.store;
  throw UsageError("no store is named",
                   "Give --store FILE, or name one in the settings, under [sources].");
}

void run_import(const ImportRequest& request) {
  ClusterRequest cluster = request.cluster;
  const Settings settings = load_settings(cluster.settings);
  const std::string path = store_to_use(cluster.store, settings);
  const ReadOptions reading = reading_of(cluster, settings);

  // Jobs are read before the store is locked, so that a slow pipe holds up nobody.
  std::optional<LiveSlurm> live;
  if (cluster.sacct) {
    live = ask_slurm({.filter = filter_of(cluster, Clock::kUnix, reading),
                      .store = path,
                      .patience_s = request.patience_s});
    cluster.paths.insert(cluster.paths.begin(), live->jobs.path());
  }
  HostUses hosts;
  SampleFiles sample_files;
  JobRecords records =
      read_records(cluster.paths, reading, {.threads = cluster.threads}, &sample_files, &hosts);
  if (live) live->describe(records.table);
  const bool simulated = records.table.simulated;
  history::KeptJobs kept;
  KeptSamples samples;
  const auto keep_inputs = [&](store::Database& database) {
    std::vector<SampleInput> inputs = sample_files.inputs(reading);
    if (!cluster.prometheus_url.empty())
      inputs.push_back(prometheus_to_import(database, cluster, settings, records.table));
    kept = history::keep_jobs(database, std::move(records), hosts, request.replaces);
    samples = keep_samples(database, inputs, cluster, settings);
    if (live) live->keep_sites(database);
  };
  history::change_store(path, {.creates = true, .patience_s = request.patience_s}, keep_inputs);
  Document document = import_document(path, std::move(kept), simulated);
  tell_of_samples(samples, document);
  if (live) tell_of_sacct(live->window, reading.zone.value_or(TimeZone{}), document);
  publish(document, request.output);
}

}  // namespace gputally
