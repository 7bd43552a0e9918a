#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "model/gpu_models.hpp"
#include "model/gpu_prices.hpp"
#include "report/cluster/operations/advice.hpp"
#include "report/cluster/operations/phrases.hpp"
#include "report/cluster/operations/sections.hpp"
#include "report/cluster/telemetry/words.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally::operations {
namespace {

constexpr const char* kNoGpuCounts = "The input does not say how many GPUs its jobs had.";

/// Shown only if there is something to see.
Prominence shown_if(bool matters) { return matters ? Prominence::kPage : Prominence::kData; }

std::string unknown_parts(const Selection& selection) {
  std::vector<std::string> parts;
  if (selection.unknown_run > 0) {
    parts.push_back(counted(selection.unknown_run, "GPU attempt") + " ran for an unknown time");
  }
  if (selection.unknown_gpus_started > 0) {
    parts.push_back(counted(selection.unknown_gpus_started, "attempt") +
                    " ran with an unknown number of GPUs");
  }
  return fmt::to_string(fmt::join(parts, ", and "));
}

Fact gpu_hours_fact(const Selection& selection) {
  Fact fact{.key = "jobs.gpu_hours",
            .label = is_lower_bound(selection) ? "GPU-hours, at least" : "GPU-hours",
            .unit = Unit::kGpuHours,
            .value = selection.gpu_s / kHour,
            .prominence = Prominence::kSummary};
  if (!selection.gpu_s) {
    fact.note = selection.gpu_attempt_count ? "The input does not say how long its GPU jobs ran."
                                            : kNoGpuCounts;
  } else if (is_lower_bound(selection)) {
    fact.note = fmt::format("A lower bound: {}.", unknown_parts(selection));
  } else {
    fact.note = fmt::format(
        "GPUs allocated times the time they were held, busy or not, {}.",
        selection.filter.clips() ? "within the window asked for" : "over the whole of each job");
  }
  return fact;
}

Fact cost_fact(const ClusterContext& context, const Usage& usage) {
  const Maybe<> cost =
      has_prices(context.site) && context.selection.gpu_s ? usage.total.cost() : Maybe<>{};
  const bool is_partial = usage.total.unpriced_gpu_s > 0 || is_lower_bound(context.selection);
  Fact fact{.key = "jobs.cost",
            .label = is_partial ? "Cost, at least" : "Cost",
            .unit = Unit::kMoney,
            .value = cost,
            .note = "GPU-hours at the site's prices.",
            .prominence = cost ? Prominence::kSummary : Prominence::kData};
  if (!cost) {
    fact.note = context.selection.gpu_s
                    ? "No price is set for these GPUs; the settings can give one."
                    : "The GPU-hours are unknown.";
  } else if (usage.total.unpriced_gpu_s > 0) {
    fact.note = fmt::format("Leaves out {} GPU-hours on models that have no price.",
                            readable_number(usage.total.unpriced_gpu_s / kHour));
  }
  return fact;
}

std::vector<Fact> headline_facts(const ClusterContext& context, const Usage& usage) {
  const Selection& selection = context.selection;
  return {
      gpu_hours_fact(selection),
      cost_fact(context, usage),
      {.key = "jobs.gpu_attempts",
       .label = "GPU attempts",
       .unit = Unit::kCount,
       .value = count_cell(selection.gpu_attempt_count),
       .note = selection.gpu_attempt_count
                   ? "Those that were given GPUs or, if they never started, asked for some."
                   : kNoGpuCounts,
       .prominence = Prominence::kSummary},
      {.key = "jobs.attempts",
       .label = "All attempts",
       .unit = Unit::kCount,
       .value = selection.attempts,
       .note = "With or without GPUs. A requeued job has several attempts, a pending array one.",
       .prominence = Prominence::kSummary},
      {.key = "jobs.users",
       .label = "Users",
       .unit = Unit::kCount,
       .value = count_cell(selection.users),
       .note = selection.users ? "The owners of any attempt." : "The input names no users.",
       .prominence = selection.users ? Prominence::kSummary : Prominence::kData},
  };
}

Fact count_fact(const char* key, const char* label, std::int64_t count, const char* note) {
  return {.key = key,
          .label = label,
          .unit = Unit::kCount,
          .value = count,
          .note = note,
          .prominence = shown_if(count > 0)};
}

/// For a figure that is counted among the GPU attempts.
Fact if_gpus_are_known(Fact fact, const Selection& selection) {
  if (selection.gpu_attempt_count) return fact;
  fact.value = {};
  fact.note = kNoGpuCounts;
  return fact;
}

std::vector<Fact> further_facts(const ClusterContext& context, const Usage& usage) {
  const Selection& selection = context.selection;
  const Maybe<> as_of_s = context.table().as_of_s;
  const std::string filters = readable_filters(context);
  const Fact slices{.key = "jobs.mig_slice_hours",
                    .label = "MIG slice-hours",
                    .unit = Unit::kNumber,
                    .value = usage.slice_s / kHour,
                    .note = "Part of the GPU-hours: Slurm counts a slice of a card as one GPU.",
                    .prominence = shown_if(usage.slice_s > 0)};
  return {
      count_fact("jobs.never_started", "Never started", selection.never_started,
                 "Attempts of any kind that are pending, or left the queue without running."),
      if_gpus_are_known(count_fact("jobs.pending_gpu_attempts", "GPU attempts pending",
                                   usage.pending, "Still in the queue when the export was made."),
                        selection),
      if_gpus_are_known(count_fact("jobs.running_gpu_attempts", "GPU attempts running",
                                   usage.running, "Unfinished when the export was made."),
                        selection),
      {.key = "jobs.counted_until",
       .label = "Running jobs counted until",
       .unit = Unit::kTime,
       .value = least(as_of_s, as_of_s ? selection.filter.until_s : Maybe<>{}),
       .note = as_of_s ? "Their hours after this are not in the totals." : "No job was running.",
       .prominence = shown_if(as_of_s && usage.running > 0)},
      if_gpus_are_known(slices, selection),
      count_fact("jobs.unknown_gpus_attempts", "GPUs unknown", selection.unknown_gpus,
                 "Attempts whose number of GPUs is not on record."),
      count_fact("jobs.unknown_run_attempts", "Run time unknown", selection.unknown_run,
                 "GPU attempts that ran for a time that is not on record."),
      count_fact("jobs.undated_attempts", "Left out as undated", selection.undated,
                 "Attempts without any time, which no window can hold."),
      {.key = "jobs.gpu_hours_is_lower_bound",
       .label = "GPU-hours are a lower bound",
       .value = is_lower_bound(selection),
       .prominence = Prominence::kData},
      {.key = "filters",
       .label = "Filters",
       .value = Value::unless_empty(filters),
       .note = filters.empty() ? "None is in force." : "",
       .prominence = Prominence::kData},
  };
}

/// Labels tell of no queue and of no jobs without GPUs, so people see just two of the figures.
Section labelled_overview(const ClusterContext& context, const Usage& usage) {
  Section section{.key = "overview", .title = "Overview", .facts = headline_facts(context, usage)};
  const bool has_jobs = !context.table().jobs.empty();
  for (Fact& fact : section.facts) {
    if (!has_jobs) {
      withhold(fact, "There is no export of jobs, and the samples name none.");
    } else if (fact.key == "jobs.gpu_attempts") {
      fact.label = fmt::format("{}s", readings::words_of(context).job_label);
      fact.note = "Those that the samples name. One that comes back later counts again.";
    } else if (fact.key == "jobs.gpu_hours" && fact.value.is_known()) {
      fact.label = "GPU-hours allocated";
      fact.note = "For as long as the samples name a holder.";
    } else {
      fact.prominence = Prominence::kData;
    }
  }
  return section;
}

/// Such as `a100_80gb`, where the settings price only `a100`. Empty if there is none.
std::string_view nearly_priced_model(const Site& site, const Usage& usage) {
  for (const NamedUse& model : usage.by_model) {
    if (!is_mig_slice(model.name) && price_of_card(site, model.name).value_or(-1) !=
                                         price_of_model(site, model.name).value_or(-1))
      return model.name;
  }
  return "";
}

}  // namespace

Section overview_section(const ClusterContext& context, const Usage& usage,
                         const std::vector<Finding>& findings) {
  if (context.table().is_from_labels) return labelled_overview(context, usage);
  Section section{.key = "overview", .title = "Overview", .facts = headline_facts(context, usage)};
  for (Fact& fact : further_facts(context, usage)) section.facts.push_back(std::move(fact));
  if (context.selection.attempts > 0 && !context.selection.gpu_s) {
    section.unanswered.push_back(fmt::format(
        "Where the GPU-hours went: the input lacks GPU counts or times. This export has both: {}",
        kSacctCommand));
  }
  if (const std::string clause = unjudged_clause(context.selection, findings); !clause.empty())
    section.unanswered.push_back("Of the things worth changing, " + clause);
  return section;
}

std::vector<Notice> overview_notices(const ClusterContext& context, const Usage& usage) {
  const Selection& selection = context.selection;
  std::vector<Notice> notices;
  if (selection.attempts == 0 && !context.table().jobs.empty()) {
    notices.push_back({.id = "filters-match-nothing",
                       .level = Notice::Level::kWarning,
                       .text = fmt::format("The filters leave none of the {} in the input.",
                                           counted(std::ssize(context.table().jobs), "attempt")),
                       .remedy = "Check the spelling of each name, and the dates."});
  }
  if (selection.undated > 0) {
    notices.push_back({.id = "undated-jobs-left-out",
                       .level = Notice::Level::kWarning,
                       .text = fmt::format("Left out {} with no time to place in the window.",
                                           counted(selection.undated, "attempt")),
                       .remedy = "Leave out --since and --until to count every attempt."});
  }
  if (const std::string_view model = nearly_priced_model(context.site, usage); !model.empty()) {
    notices.push_back({.id = "type-nearly-priced",
                       .level = Notice::Level::kWarning,
                       .text = "A GPU type has no price of its own, though one of a like name has.",
                       .remedy =
                           "Name each type whole in [price_per_gpu_hour_by_model], as the table of "
                           "GPU-hours by model spells it.",
                       .example = context.names.are_hidden() ? "" : excerpt(model)});
  }
  if (is_lower_bound(selection)) {
    notices.push_back(
        {.id = "gpu-hours-lower-bound",
         .level = Notice::Level::kWarning,
         .text = fmt::format("The GPU-hours are a lower bound: {}.", unknown_parts(selection)),
         .remedy = "Export every job with its GPUs, start and end.",
         .command =
             context.table().inputs.front().format.starts_with("sacct") ? kSacctCommand : ""});
  }
  if (usage.placed_at_submission_gpu_s > 0) {
    notices.push_back({.id = "placed-at-submission",
                       .text = fmt::format(
                           "For {} of the GPU-hours no start is on record. In months, windows "
                           "and the ledger, those runs are placed at their submission.",
                           readable_share(usage.placed_at_submission_gpu_s / usage.total.gpu_s))});
  }
  return notices;
}

}  // namespace gputally::operations
