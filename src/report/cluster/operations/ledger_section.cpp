#include <fmt/format.h>

#include "analysis/cluster/periods.hpp"
#include "base/error.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"
#include "model/slurm_notices.hpp"
#include "report/cluster/operations/phrases.hpp"
#include "report/cluster/operations/sections.hpp"
#include "report/cluster/telemetry/words.hpp"

namespace gputally::operations {
namespace {

using Gap = Ledger::Gap;

constexpr const char* kCapacityMeaning = "The GPUs times the period.";

std::string excess_of(const ClusterContext& context, const Ledger::Excess& excess) {
  return fmt::format("{} {:g} GPUs {}, but the cluster is said to have {:g}",
                     context.table().is_from_labels ? "the samples show" : "jobs held",
                     excess.allocated_gpus,
                     excess.time_s ? "at " + readable_time(context, *excess.time_s) : "on average",
                     excess.capacity_gpus);
}

std::string reason_for(Gap gap) {
  switch (gap) {
    case Gap::kNoCount:
      return "The number of GPUs is unknown. Give it with --gpus N, or describe the nodes in the "
             "settings.";
    case Gap::kNoPeriod:
      return "The inputs cover no period of which to take the capacity.";
    case Gap::kNoAllocations:
      return "The input does not say how many GPUs were allocated, or for how long.";
    case Gap::kNoHolders:
      return "Nothing says which GPUs were allocated. Add an export of the jobs, or samples with "
             "job or pod labels.";
    case Gap::kFiltered:
      return "Other jobs held GPUs too. To see what was free, run without filters, as a user who "
             "may see every job.";
    case Gap::kOtherCount:
      return "The allocations pass the number of GPUs; see the warning.";
    case Gap::kNone:
    case Gap::kExceeded:
      break;
  }
  return "";
}

std::string note_on(Maybe<> gpu_s, const char* meaning, const Ledger& ledger) {
  if (gpu_s) return meaning;
  return reason_for(ledger.unobserved_gpu_s ? ledger.gap : Gap::kNoAllocations);
}

const char* unallocated_meaning(const ClusterContext& context) {
  return is_lower_bound(context.selection)
             ? "An upper bound, as some jobs' GPUs or run times are unknown."
             : "Held by no job: free, down or reserved.";
}

struct Meanings {
  const char* active = "Allocated, and at work by its utilisation.";
  const char* idle = "Allocated, and not at work.";
  const char* unobserved = "Held by a job, with no reading of whether the GPU worked.";
};

Meanings meanings_of(const ClusterContext& context, const Ledger& ledger) {
  const char* needs_telemetry = "It takes telemetry to tell, so all allocated time is unobserved.";
  const char* no_reading = "With no reading, whether allocated or not.";
  if (!ledger.has_readings) return {.active = needs_telemetry, .idle = needs_telemetry};
  if (ledger.gap == Gap::kNoHolders) {
    return {.active = "At work by its utilisation.",
            .idle = "Not at work, whether allocated or not.",
            .unobserved = no_reading};
  }
  return context.table().is_from_labels ? Meanings{.unobserved = no_reading} : Meanings{};
}

std::vector<Fact> hour_facts(const ClusterContext& context, const Ledger& ledger) {
  const auto fact = [&](const char* key, const char* label, Maybe<> gpu_s, const char* meaning) {
    return Fact{.key = fmt::format("ledger.gpu_hours.{}", key),
                .label = label,
                .unit = Unit::kGpuHours,
                .value = gpu_s / kHour,
                .note = note_on(gpu_s, meaning, ledger),
                // People get the table, where a zero cannot pass for a measurement.
                .prominence = Prominence::kData};
  };
  const Meanings meanings = meanings_of(context, ledger);
  return {
      fact("capacity", "Capacity", ledger.capacity_gpu_s, kCapacityMeaning),
      fact("unallocated", "Unallocated", ledger.unallocated_gpu_s, unallocated_meaning(context)),
      fact("active", "Active", ledger.active_gpu_s, meanings.active),
      fact("idle", "Idle", ledger.idle_gpu_s, meanings.idle),
      fact("unobserved", "Allocated, use unobserved", ledger.unobserved_gpu_s,
           meanings.unobserved)};
}

std::vector<Fact> period_facts(const ClusterContext& context, const Coverage& coverage,
                               const Ledger& ledger) {
  const auto fact = [&](const char* key, const char* label, Unit unit, Maybe<> value) {
    return Fact{.key = key,
                .label = label,
                .unit = unit,
                .value = value,
                .note = value ? "" : "The inputs cover no period.",
                .prominence = Prominence::kData};
  };
  const std::vector<Period>& periods = coverage.accounted;
  const bool is_known = !periods.empty();
  const Maybe<> share = ledger.allocated_share();
  return {
      {.key = "ledger.allocated_share",
       .label = ledger.gap == Gap::kFiltered ? "Capacity held by these jobs" : "Capacity allocated",
       .unit = Unit::kFraction,
       .value = share,
       .note = share ? readable_periods(context, periods) + "." : reason_for(ledger.gap),
       .prominence = share ? Prominence::kSummary : Prominence::kData},
      fact("ledger.from", "Ledger from", Unit::kTime,
           is_known ? periods.front().begin_s : Maybe<>{}),
      fact("ledger.until", "Ledger until", Unit::kTime,
           is_known ? periods.back().end_s : Maybe<>{}),
      fact("ledger.length_s", "Length of the ledger's period", Unit::kSeconds,
           is_known ? total_length_s(periods) : Maybe<>{})};
}

Table parts_table(const ClusterContext& context, const Ledger& ledger) {
  Table table{.key = "ledger.parts",
              .title = "The ledger",
              .note = "Allocated and unallocated time add up to the capacity.",
              .columns = {{"part", "Part"},
                          {"gpu_hours", "GPU-hours", Unit::kGpuHours},
                          {"capacity_share", "Share of capacity", Unit::kFraction},
                          {"meaning", "Meaning"}}};
  if (!ledger.capacity_gpu_s) {
    table.prominence = Prominence::kData;
    return table;
  }
  const auto add = [&](const char* part, Maybe<> gpu_s, const char* meaning) {
    table.rows.push_back(
        {part, gpu_s / kHour, gpu_s / ledger.capacity_gpu_s, note_on(gpu_s, meaning, ledger)});
  };
  add("Capacity", ledger.capacity_gpu_s, kCapacityMeaning);
  add("Allocated", ledger.allocated_gpu_s(),
      "Held by a job. Telemetry would split this into active and idle time.");
  add("Unallocated", ledger.unallocated_gpu_s, unallocated_meaning(context));
  return table;
}

Table model_table(const Ledger& ledger) {
  Table table{.key = "ledger.by_gpu_model",
              .title = "Capacity by GPU model",
              .columns = {{"gpu_model", "GPU model"},
                          {"capacity_gpu_hours", "Capacity", Unit::kGpuHours},
                          {"allocated_gpu_hours", "Allocated", Unit::kGpuHours},
                          {"allocated_share", "Share allocated", Unit::kFraction}},
              .prominence = ledger.by_model.size() > 1 ? Prominence::kPage : Prominence::kData};
  for (const Ledger::Model& model : ledger.by_model) {
    if (model.name.empty()) {
      table.note =
          "The row without a model holds whatever matches none of the site's models. The others "
          "may be fuller than they look.";
    }
    table.rows.push_back({Value::unless_empty(model.name), model.capacity_gpu_s / kHour,
                          model.allocated_gpu_s / kHour,
                          model.allocated_gpu_s / model.capacity_gpu_s});
  }
  return table;
}

std::string lead_of(const ClusterContext& context, const Coverage& coverage, const Ledger& ledger) {
  const Maybe<> share = ledger.allocated_share();
  if (!share) return "";
  return fmt::format(
      "From {}, the cluster had {} GPU-hours to give, and {} held {}{} of them.",
      readable_periods(context, coverage.accounted), readable_number(ledger.capacity_gpu_s / kHour),
      fmt::format("{}{}s", ledger.gap == Gap::kFiltered ? "the selected " : "",
                  readings::words_of(context).job),
      is_lower_bound(context.selection) || ledger.doubtful_gpu_s >= 1.0 ? "at least " : "",
      readable_share(share));
}

}  // namespace

Section ledger_section(const ClusterContext& context, const Coverage& coverage,
                       const Ledger& ledger) {
  if (ledger.gap == Gap::kExceeded) {
    throw Error(excess_of(context, ledger.excess),
                "Raise --gpus, or the count and its dates in the settings, or leave the count out. "
                "If it is right, look for jobs of another cluster (--clusters), or for local times "
                "read in the wrong zone (--timezone).");
  }
  const std::vector<Fact> hours = hour_facts(context, ledger);
  Section section{.key = "ledger",
                  .title = "Capacity",
                  .lead = lead_of(context, coverage, ledger),
                  .facts = period_facts(context, coverage, ledger),
                  .tables = {parts_table(context, ledger), model_table(ledger)}};
  section.facts.insert(section.facts.end(), hours.begin(), hours.end());
  if (!ledger.unobserved_gpu_s) return section;
  if (ledger.gap != Gap::kNone) {
    std::string reason = reason_for(ledger.gap);
    reason.front() = to_lower(reason.front());
    section.unanswered.push_back("How much capacity was free: " + reason);
  }
  if (ledger.unobserved_gpu_s > 0.0 && !ledger.has_readings) {
    section.unanswered.emplace_back(
        "Whether the allocated GPUs were busy or idle: job records cannot tell; it takes "
        "telemetry.");
  }
  return section;
}

std::vector<Notice> ledger_notices(const ClusterContext& context, const Ledger& ledger) {
  if (ledger.gap != Gap::kOtherCount) return {};
  if (has_notice(context.table(), kCapacityFromSlurm)) {
    return {
        {.id = "gpu-count-not-comparable",
         .level = Notice::Level::kWarning,
         .text = fmt::format("Slurm's count cannot be right, so the capacity is left unknown: {}.",
                             excess_of(context, ledger.excess)),
         .remedy = "Give the nodes and their dates in the settings, or look for jobs that were "
                   "suspended or whose end Slurm missed:",
         .command = "sacctmgr show runawayjobs"}};
  }
  return {
      {.id = "gpu-count-not-comparable",
       .level = Notice::Level::kWarning,
       .text = fmt::format("The capacity is left unknown: with MIG slices and suspended jobs, {}.",
                           excess_of(context, ledger.excess)),
       .remedy = "Give the count as Slurm has it, with each MIG slice as one GPU."}};
}

}  // namespace gputally::operations
