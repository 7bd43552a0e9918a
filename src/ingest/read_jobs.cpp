#include "ingest/read_jobs.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "base/progress.hpp"
#include "base/text.hpp"
#include "formats/io/files.hpp"
#include "formats/jobs/column_plan.hpp"
#include "ingest/input_errors.hpp"
#include "ingest/job_loader.hpp"
#include "ingest/pai_join.hpp"
#include "ingest/repeats.hpp"
#include "ingest/reported_use.hpp"

namespace gputally {
namespace {

using enum Notice::Level;

std::string name_of(const InputFile& file) {
  return file.path == "-" ? "standard input" : to_clean_utf8(file.path);
}

std::vector<InputTraits> load_all(const std::vector<InputFile>& files, const ReadOptions& options,
                                  const IngestOptions& ingest, SampleFiles* samples,
                                  HostUses* hosts, JobTable& table) {
  std::uint64_t total_bytes = 0;
  for (const InputFile& file : files) total_bytes += file.bytes;
  Progress progress(total_bytes);
  std::vector<InputTraits> traits;
  std::optional<Error> first_refusal;
  for (const InputFile& file : files) {
    try {
      SampleSource source{.input = open_text(file, progress), .path = name_of(file)};
      if (samples != nullptr && samples->offer(file, source, options)) continue;
      traits.push_back(load_jobs(open_jobs(std::move(source.input), options), source.path, ingest,
                                 table, hosts));
    } catch (const WrongKindOfInput& error) {
      if (!file.is_from_folder) throw located(name_of(file), error);
      first_refusal = first_refusal.value_or(located(name_of(file), error));
      table.notices.push_back(
          {.id = "file-skipped",
           .level = kWarning,
           .text =
               "A file in a folder was skipped, since no jobs or samples could be read from it.",
           .remedy = "Name the file alone to be told what to do.",
           .example = located(name_of(file), error).what()});
    } catch (const InputError& error) {
      throw located(name_of(file), error);
    }
  }
  const bool has_samples = samples != nullptr && !samples->empty();
  if (traits.empty() && !has_samples && first_refusal) throw Error(*first_refusal);
  return traits;
}

void check_anything_was_read(const JobTable& table, bool has_samples) {
  if (!table.jobs.empty()) return;
  refuse_if_rows_were_rejected(table);
  if (has_samples || !table.reported_use.empty()) return;
  const auto is_list = [](const InputReport& input) { return input.steps == 0 && input.rows > 0; };
  if (!table.inputs.empty() && std::ranges::all_of(table.inputs, is_list)) {
    throw Error(
        fmt::format("{}: this is a list of machines, which gives the capacity but holds no jobs",
                    table.inputs.front().path),
        "Name an export of jobs beside it.");
  }
}

void settle_clock(JobTable& table, const std::vector<InputTraits>& traits,
                  const ReadOptions& options) {
  std::optional<std::size_t> first;
  for (std::size_t i = 0; i < traits.size(); ++i) {
    const Extent& extent = table.inputs[i].extent;
    if (extent.arrivals + extent.ends == 0) continue;
    first = first.value_or(i);
    table.clock = traits[*first].clock;
    if (traits[i].clock == table.clock) continue;
    throw Error(fmt::format("{} and {} cannot be added up: one has dates, and the other counts "
                            "from an unknown origin",
                            table.inputs[*first].path, table.inputs[i].path),
                "Report on each alone, or set one beside the other with --against NAME=FILE.");
  }
  if (table.clock == Clock::kRelative) {
    table.notices.push_back(
        {.id = "relative-times",
         .text = "The times count from an unknown origin, so there are no dates."});
  }
  if (!options.zone && std::ranges::any_of(traits, &InputTraits::has_local_times))
    note_times_read_as_utc(table);
}

/// Slurm records GPUs only where a site asks it to, so an export with none cannot show that none
/// were used, unless another export of that cluster has some.
void doubt_absent_gpus(JobTable& table, const std::vector<InputTraits>& traits) {
  const auto is_doubtful = [](const InputTraits& input) {
    return input.counts_by_tres && input.has_jobs && !input.has_gpus;
  };
  if (std::ranges::none_of(traits, is_doubtful)) return;
  std::set<Symbol> with_gpus;
  for (const Job& job : table.jobs) {
    if (job.uses_gpus()) with_gpus.insert(job.cluster);
  }
  std::set<std::size_t> doubted;
  for (Job& job : table.jobs) {
    const bool is_tracked = with_gpus.contains(job.cluster) || with_gpus.contains(kNoSymbol) ||
                            (job.cluster == kNoSymbol && !with_gpus.empty());
    if (is_tracked || !is_doubtful(traits[job.input])) continue;
    job.gpus = {};
    doubted.insert(job.input);
  }
  const auto has_cut_cells = [&](const Notice& notice) {
    return notice.id == "cut-cells" && doubted.contains(notice.input.value_or(0));
  };
  if (doubted.empty() || std::ranges::any_of(table.notices, has_cut_cells)) return;
  table.notices.push_back(
      {.id = "gpus-not-tracked",
       .level = kWarning,
       .text = "No job has a GPU. Either none was used, or the cluster does not track GPUs, so "
               "GPU-hours are unknown.",
       .remedy = "If `sacctmgr show tres` lacks gres/gpu, add AccountingStorageTRES=gres/gpu to "
                 "slurm.conf; Slurm records GPUs only from then on. Then export:",
       .command = kSacctCommand,
       .input = doubted.size() == 1 ? std::optional(*doubted.begin()) : std::nullopt});
}

bool is_running(const Job& job) { return job.started && is_unfinished(job.state); }

/// A running job without an elapsed time counts up to the last moment that its input knows of.
void count_running_jobs(JobTable& table) {
  for (Job& job : table.jobs) {
    if (!is_running(job)) continue;
    Extent& extent = table.inputs[job.input].extent;
    if (!job.run_s && job.start_s) {
      extent.taken_s = greatest(greatest(extent.taken_s, extent.last_end_s),
                                greatest(extent.last_start_s, extent.last_arrival_s));
      job.run_s = extent.taken_s - job.start_s;
    }
    table.as_of_s = greatest(table.as_of_s, job.start_s + job.run_s);
  }
}

}  // namespace

JobTable read_jobs(const std::vector<std::string>& paths, const ReadOptions& options,
                   const IngestOptions& ingest, SampleFiles* samples, HostUses* hosts) {
  check_mapping(options.job_columns);
  JobTable table;
  const auto traits = load_all(list_files(paths), options, ingest, samples, hosts, table);
  check_anything_was_read(table, samples != nullptr && !samples->empty());
  settle_clock(table, traits, options);
  doubt_absent_gpus(table, traits);
  merge_repeats(table, traits);
  settle_reported_use(table);
  join_pai_tables(table);
  count_running_jobs(table);
  return table;
}

void count_running_jobs_until(JobTable& table, double as_of_s) {
  for (Job& job : table.jobs) {
    if (!is_running(job) || !job.start_s) continue;
    job.run_s = std::max(0.0, as_of_s - *job.start_s);
    table.inputs[job.input].extent.taken_s = table.as_of_s = as_of_s;
  }
}

}  // namespace gputally
