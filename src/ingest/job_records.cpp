#include "ingest/job_records.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "base/error.hpp"
#include "ingest/pai_join.hpp"
#include "ingest/repeats.hpp"
#include "ingest/reported_use.hpp"
#include "model/export_times.hpp"

namespace gputally {
namespace {

void settle_clock(JobTable& table, const std::vector<InputTraits>& traits) {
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
}

/// Slurm records GPUs only where a site asks it to, so an export with none cannot show that none
/// were used, unless another export of that cluster has some.
std::vector<bool> doubt_absent_gpus(JobRecords& records) {
  JobTable& table = records.table;
  if (std::ranges::none_of(records.traits, may_hide_gpus)) return {};
  std::vector<bool> is_doubted(table.jobs.size());
  std::set<Symbol>& with_gpus = records.clusters_with_gpus;
  for (const Job& job : table.jobs) {
    if (job.uses_gpus()) with_gpus.insert(job.cluster);
  }
  std::set<std::size_t> doubted;
  for (Job& job : table.jobs) {
    const bool is_tracked = with_gpus.contains(job.cluster) || with_gpus.contains(kNoSymbol) ||
                            (job.cluster == kNoSymbol && !with_gpus.empty());
    if (is_tracked || !may_hide_gpus(records.traits[job.input])) continue;
    is_doubted[&job - table.jobs.data()] = static_cast<bool>(job.gpus);
    job.gpus = {};
    doubted.insert(job.input);
  }
  const auto has_cut_cells = [&](const Notice& notice) {
    return notice.id == "cut-cells" && doubted.contains(notice.input.value_or(0));
  };
  if (doubted.empty() || std::ranges::any_of(table.notices, has_cut_cells)) return is_doubted;
  table.notices.push_back(
      {.id = "gpus-not-tracked",
       .level = Notice::Level::kWarning,
       .text = "No job has a GPU. Either none was used, or the cluster does not track GPUs, so "
               "GPU-hours are unknown.",
       .remedy = "If `sacctmgr show tres` lacks gres/gpu, add AccountingStorageTRES=gres/gpu to "
                 "slurm.conf; Slurm records GPUs only from then on. Then export:",
       .command = kSacctCommand,
       .input = doubted.size() == 1 ? std::optional(*doubted.begin()) : std::nullopt});
  return is_doubted;
}

/// A running job without an elapsed time counts up to the last moment that its input knows of.
/// Done before merging, this lets the newer of two exports win.
void count_running_jobs(JobTable& table) {
  for (Job& job : table.jobs) {
    if (!is_running(job) || job.run_s || !job.start_s) continue;
    InputReport& input = table.inputs[job.input];
    input.extent.taken_s = last_told_s(input);
    job.run_s = input.extent.taken_s - job.start_s;
  }
}

}  // namespace

Fates settle_records(JobRecords& records) {
  JobTable& table = records.table;
  settle_clock(table, records.traits);
  Fates fates{.is_doubted = doubt_absent_gpus(records)};
  count_running_jobs(table);
  fates.is_gone = merge_repeats(records);
  settle_reported_use(table);
  const std::vector<bool> is_joined = join_pai_tables(table);
  for (std::size_t record = 0, left = 0; left < is_joined.size(); ++record) {
    if (!fates.is_gone[record]) fates.is_gone[record] = is_joined[left++];
  }
  for (const Job& job : table.jobs) {
    if (is_running(job)) table.as_of_s = greatest(table.as_of_s, job.start_s + job.run_s);
  }
  return fates;
}

}  // namespace gputally
