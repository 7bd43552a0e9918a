#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/cluster/telemetry/readings.hpp"

namespace gputally::readings {
namespace {

/// A reading holds a moment past its job's end, so there is always a little such work.
constexpr double kMuchStrayShare = 0.05;
constexpr double kLittleObservedShare = 0.5;

Maybe<> observed_share(const Ledger& ledger) {
  return ledger.observed_gpu_s() / ledger.allocated_gpu_s();
}

std::vector<Fact> basis_facts(const Breakdown& breakdown) {
  const auto fact = [](const char* key, const char* label, double gpu_s, const char* note) {
    return Fact{.key = fmt::format("join.gpu_hours.{}", key),
                .label = label,
                .unit = Unit::kGpuHours,
                .value = gpu_s / kHour,
                .note = note,
                .prominence = gpu_s > 0 ? Prominence::kPage : Prominence::kData};
  };
  const auto of = [&](Basis basis) {
    return breakdown.gpu_s_by_basis.at(static_cast<std::size_t>(basis));
  };
  return {fact("measured", "Measured", of(Basis::kMeasured),
               "The samples name the job, or it held the whole node."),
          fact("apportioned", "Apportioned to a job", of(Basis::kApportioned),
               "It held part of a node alone, and the busiest GPUs count as its own."),
          fact("shared", "Apportioned to no one", breakdown.shared.split.observed_s(),
               "The busiest GPUs of a node on which nothing says whose GPU was whose."),
          fact("modelled", "Modelled", of(Basis::kModelled),
               "From a mean over the whole job, taken as the share of its time that was active."),
          fact("active_unallocated", "Active without a job", breakdown.unheld.active_s(),
               "Work on GPUs that no job held. The ledger counts it as unallocated.")};
}

std::vector<Fact> unmatched_facts(const Unmatched& unmatched) {
  const auto count = [](const char* key, const char* label, std::size_t number, const char* note) {
    return Fact{.key = key,
                .label = label,
                .unit = Unit::kCount,
                .value = number,
                .note = note,
                .prominence = number > 0 ? Prominence::kPage : Prominence::kData};
  };
  return {count("join.unmatched_node_count", "Nodes without jobs", unmatched.nodes.size(),
                "They have samples, but no GPU job ran on them."),
          count("join.unmatched_job_id_count", "Job ids without jobs", unmatched.job_ids.size(),
                "Labels that name no job running at their time."),
          {.key = "join.clock_shift_s",
           .label = "Probable shift of the samples' clock",
           .unit = Unit::kSeconds,
           .value = unmatched.clock_shift_s,
           .note = unmatched.clock_shift_s ? "Positive if it is ahead of the jobs' clock."
                                           : "None was found.",
           .prominence = Prominence::kData}};
}

Table names_table(const ClusterContext& context, Table table, Names::Kind kind,
                  const std::vector<std::string_view>& names) {
  std::vector<std::string> shown;
  shown.reserve(names.size());
  for (const std::string_view name : names) shown.push_back(context.names.show(kind, name));
  std::ranges::sort(shown);
  for (const std::string& name : shown) table.rows.push_back({Value::unless_empty(name)});
  table.prominence = names.empty() ? Prominence::kData : Prominence::kDetail;
  return table;
}

Notice shift_notice(double shift_s, bool samples_are_local) {
  const bool is_east = samples_are_local == (shift_s > 0);
  const double minutes = std::abs(shift_s) / kMinute;
  return {.id = "probable-timezone-mismatch",
          .level = Notice::Level::kWarning,
          .text = fmt::format("The samples' clock seems to be {:g} h {} the jobs': moved by that, "
                              "the GPUs' work fits the allocations far better. Active and idle "
                              "time are probably wrong.",
                              minutes / 60, shift_s > 0 ? "ahead of" : "behind"),
          .remedy = fmt::format("Give the zone of the times that carry none with --timezone ZONE. "
                                "If the {} were read as UTC, theirs is {}{:02.0f}:{:02.0f}.",
                                samples_are_local ? "samples" : "jobs", is_east ? '+' : '-',
                                std::floor(minutes / 60), std::fmod(minutes, 60))};
}

Notice unlabelled_notice(double active_gpu_s) {
  return {.id = "active-without-labels",
          .level = Notice::Level::kWarning,
          .text = fmt::format("GPUs with no job or pod in their labels were active for {} "
                              "GPU-hours. That time counts as unallocated.",
                              readable_number(active_gpu_s / kHour)),
          .remedy = "Add a job export, or report on files without such labels apart."};
}

/// Whether GPUs were sampled, all of them or some that jobs held, without a utilisation.
bool lacks_utilisation(const Telemetry& telemetry, const Join& join) {
  const auto is_silent = [](const Device& device) {
    return device.metrics[index_of(Metric::kGpuUtil)].count == 0 &&
           device.metrics[index_of(Metric::kEngineActive)].count == 0;
  };
  const auto held_silent = [&](const JobUse& use) {
    return std::ranges::any_of(use.gpus, [&](const GpuUse& gpu) { return is_silent(*gpu.device); });
  };
  const auto is_sampled = [](const Device& device) { return device.samples > 0; };
  return std::ranges::any_of(join.jobs, held_silent) ||
         (std::ranges::any_of(telemetry.devices, is_sampled) &&
          std::ranges::all_of(telemetry.devices, is_silent));
}

void add_unmatched_notices(std::vector<Notice>& notices, const ClusterContext& context,
                           const Unmatched& unmatched, Notice::Level level) {
  const auto example = [&](std::string_view name) {
    return context.names.are_hidden() ? "" : excerpt(name);
  };
  const bool has_nameless = !unmatched.nodes.empty() && unmatched.nodes.front().empty();
  if (has_nameless) {
    notices.push_back({.id = "samples-without-node",
                       .level = Notice::Level::kWarning,
                       .text = "Some samples name neither a node nor a job, so they meet no job.",
                       .remedy = "Name the node with --node NAME, or name each file after it."});
  }
  if (const auto count = std::ssize(unmatched.nodes) - (has_nameless ? 1 : 0); count > 0) {
    notices.push_back(
        {.id = "nodes-without-jobs",
         .level = level,
         .text = fmt::format("No GPU job ran on {} with samples.", counted(count, "node")),
         .remedy = "Check that the jobs list their nodes, under the same names.",
         .example = example(unmatched.nodes.back())});
  }
  if (!unmatched.job_ids.empty()) {
    notices.push_back(
        {.id = "job-ids-without-jobs",
         .level = level,
         .text = fmt::format("The samples have {} of no job that ran at that time. Those samples "
                             "were joined by node and time.",
                             counted(std::ssize(unmatched.job_ids), "label")),
         .remedy = "Export every user's jobs for the whole period, with JobIDRaw.",
         .example = example(unmatched.job_ids.front())});
  }
  if (unmatched.undated_gpus > 0) {
    notices.push_back(
        {.id = "samples-without-dates",
         .level = level,
         .text =
             fmt::format("The samples of {} have no dates, so only a label can join them to a job.",
                         counted(unmatched.undated_gpus, "GPU")),
         .remedy = "Log a timestamp with each sample."});
  }
}

}  // namespace

Section join_section(const ClusterContext& context, const Join& join, const Ledger& ledger,
                     const Breakdown& breakdown) {
  const Maybe<> share = observed_share(ledger);
  Section section{.key = "join",
                  .title = "How much was observed",
                  .lead = share ? fmt::format("There are readings for {} of the allocated time.",
                                              readable_share(share))
                                : "",
                  .facts = {{.key = "join.observed_share",
                             .label = "Allocated time observed",
                             .unit = Unit::kFraction,
                             .value = share,
                             .note = share ? "" : "No time is known to have been allocated.",
                             .prominence = Prominence::kData}},
                  .tables = {names_table(context,
                                         {.key = "join.unmatched_nodes",
                                          .title = "Nodes without jobs",
                                          .columns = {{"node", "Node"}}},
                                         Names::Kind::kNode, join.unmatched.nodes),
                             names_table(context,
                                         {.key = "join.unmatched_job_ids",
                                          .title = "Job ids without jobs",
                                          .columns = {{"job_id", "Job id"}}},
                                         Names::Kind::kJobId, join.unmatched.job_ids)}};
  for (const std::vector<Fact>& more : {basis_facts(breakdown), unmatched_facts(join.unmatched)}) {
    section.facts.insert(section.facts.end(), more.begin(), more.end());
  }
  if (!share) {
    for (Fact& fact : section.facts) fact.prominence = Prominence::kData;
  }
  return section;
}

std::vector<Notice> join_notices(const ClusterContext& context, const Join& join,
                                 const Ledger& ledger, const Breakdown& breakdown) {
  if (context.telemetry == nullptr) return {};
  std::vector<Notice> notices;
  const Maybe<> share = observed_share(ledger);
  const double stray_s = breakdown.unheld.active_s();
  const bool is_much_stray =
      !context.selection.filter.narrows() &&
      stray_s > (stray_s + breakdown.total.split.active_s()) * kMuchStrayShare;
  if (context.table().is_from_labels) {
    if (is_much_stray && context.telemetry->tells_owners) return {unlabelled_notice(stray_s)};
    return {};
  }
  const bool is_little = share < kLittleObservedShare;

  if (join.unmatched.clock_shift_s) {
    notices.push_back(
        shift_notice(*join.unmatched.clock_shift_s, context.telemetry->has_local_times));
  } else if (is_much_stray) {
    notices.push_back(
        {.id = "active-without-jobs",
         .level = Notice::Level::kWarning,
         .text = fmt::format("GPUs that no job held were active for {} GPU-hours.",
                             readable_number(stray_s / kHour)),
         .remedy = "Export every user's jobs, and check --timezone. If both are right, look for "
                   "processes that run outside the scheduler."});
  }
  add_unmatched_notices(
      notices, context, join.unmatched,
      is_little || is_much_stray ? Notice::Level::kWarning : Notice::Level::kNote);
  if (share == 0.0 && lacks_utilisation(*context.telemetry, join)) {
    notices.push_back(
        {.id = "little-time-observed",
         .level = Notice::Level::kWarning,
         .text = "The samples give no utilisation for the allocated time.",
         .remedy = "Log the GPUs' utilisation. Under MIG, DCGM's PROF_GR_ENGINE_ACTIVE tells."});
  } else if (is_little) {
    notices.push_back(
        {.id = "little-time-observed",
         .level = share == 0.0 ? Notice::Level::kWarning : Notice::Level::kNote,
         .text = share == 0.0 ? "The samples meet none of the allocated time."
                              : fmt::format("The samples cover only {} of the allocated time.",
                                            readable_share(share)),
         .remedy = "Add samples of the other nodes and days, or narrow the report with --since, "
                   "--until or --nodelist. If they should meet, check --timezone."});
  }
  return notices;
}

}  // namespace gputally::readings
