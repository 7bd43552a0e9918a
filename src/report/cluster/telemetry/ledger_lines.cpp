#include "report/cluster/telemetry/ledger_lines.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "analysis/cluster/usage.hpp"
#include "report/cluster/telemetry/words.hpp"

namespace gputally::readings {
namespace {

Line line_of(const PricedSplit& use, Part part, std::string key, std::string label,
             std::string meaning) {
  return {.key = std::move(key),
          .label = std::move(label),
          .gpu_s = use.split.seconds(part),
          .cost = use.cost(part),
          .energy_j = use.split.joules(part),
          .meaning = std::move(meaning)};
}

Line stalled_line(const ClusterContext& context, const PricedSplit& total) {
  Line line = line_of(total, Part::kStalled, "stalled", "Busy but stalled",
                      "Reads as busy, with hardly any SM activity or power, as a hung job does.");
  if (shows_stalls(context)) return line;
  return {.key = line.key,
          .label = line.label,
          .meaning = "It takes samples of SM activity, or of power on a known model, to tell."};
}

std::vector<Line> active_lines(const ClusterContext& context, const Breakdown& breakdown) {
  constexpr std::array<std::pair<const char*, const char*>, kOutcomeCount> kOutcomes{{
      {"Work that completed", "In a {} that ended well."},
      {"Work that was cancelled", "Not waste in itself: a run is often stopped when good enough."},
      {"Work that failed", "In a {} that crashed, ran out of time or memory, or lost its node."},
      {"Work that was interrupted", "In a {} that was preempted, requeued or resized."},
      {"Work still running", "In a {} that had not ended."},
      {"Work, outcome unknown", "The inputs do not say how the {} ended."},
  }};
  std::vector<Line> lines;
  lines.reserve(kOutcomeCount + 2);
  for (std::size_t i = 0; i < kOutcomeCount; ++i) {
    lines.push_back(line_of(breakdown.by_outcome[i], Part::kWorking,
                            std::string(name_of(static_cast<Outcome>(i))), kOutcomes[i].first,
                            fmt::format(fmt::runtime(kOutcomes[i].second), words_of(context).job)));
  }
  lines.push_back(line_of(breakdown.shared, Part::kWorking, "owner_unknown", "Work, owner unknown",
                          "No label says whose GPU it was."));
  lines.push_back(stalled_line(context, breakdown.total));
  return lines;
}

/// No input says which GPUs these were, so they take the term's mean price and have no energy.
std::vector<Line> unallocated_lines(const ClusterContext& context, const Line& whole,
                                    const FreeTime& free) {
  const auto line = [&](const char* key, const char* label, Maybe<> gpu_s, const char* meaning,
                        const char* remedy) {
    const char* why_unknown = whole.gpu_s ? remedy : "The unallocated time is unknown.";
    return Line{.key = key,
                .label = label,
                .gpu_s = gpu_s,
                .cost = gpu_s == 0.0 ? 0.0 : whole.cost * gpu_s / whole.gpu_s,
                .meaning = gpu_s ? meaning : why_unknown};
  };
  const bool has_reasons = free.down_gpu_s || free.stranded_gpu_s || free.while_waiting_gpu_s;
  return {line("down", "Down or reserved", free.down_gpu_s,
               "In an outage that Slurm or the settings list.",
               "It takes an [[outage]] in the settings, or Slurm's events through --sacct."),
          line("stranded", "Stranded by CPU or memory", free.stranded_gpu_s,
               "Free, on a node with too few CPUs or too little memory left for any GPU job.",
               "It takes the jobs' CPUs or memory, and a [[pool]] with cpus_per_node or "
               "memory_gib_per_node."),
          line("while_jobs_waited", "Free while jobs waited", free.while_waiting_gpu_s,
               "Wanted by jobs that waited for a quota, another model or a larger block.",
               context.table().is_from_labels ? "Samples do not show a queue."
                                              : "The input does not say when jobs waited."),
          line("other", has_reasons ? "Free otherwise" : "Unallocated", free.rest_gpu_s,
               "Free, down or reserved, for no reason that the inputs show.", "")};
}

Term term_of(Line whole, std::vector<Line> lines, const Site& site) {
  Term term{.whole = std::move(whole), .lines = std::move(lines)};
  const auto settle = [&](Line& line) {
    if (!term.whole.gpu_s) line = {.key = line.key, .label = line.label, .meaning = line.meaning};
    if (!has_prices(site)) line.cost = {};
    // No hours took no energy, wherever energy is measured at all.
    if (line.gpu_s == 0.0 && !line.energy_j && term.whole.energy_j) line.energy_j = 0.0;
  };
  settle(term.whole);
  std::ranges::for_each(term.lines, settle);
  return term;
}

}  // namespace

bool shows_stalls(const ClusterContext& context) {
  return context.telemetry != nullptr &&
         std::ranges::any_of(context.telemetry->devices, &Device::shows_stalls);
}

std::vector<Line> idle_lines(const ClusterContext& context, const PricedSplit& use) {
  const auto line = [&](Part part, const char* key, const char* label, const char* meaning) {
    return line_of(use, part, key, label,
                   fmt::format(fmt::runtime(meaning), words_of(context).job));
  };
  return {
      line(Part::kStartUp, "start_up", "Start-up", "From a {}'s start to the GPU's first work."),
      line(Part::kMidRun, "mid_run", "Mid-run pauses", "Between spells of work."),
      line(Part::kTail, "tail", "Idle tails", "From the GPU's last work to the {}'s end."),
      line(Part::kNeverUsed, "never_used", "Never-used GPUs", "None of the {}'s GPUs ever worked."),
      line(Part::kUnusedGpus, "unused_gpus", "Unused extra GPUs",
           "These never worked, while the {}'s other GPUs did."),
      line(Part::kOtherIdle, "other", "Other idle time",
           "Its owner is unknown, it is modelled, or the {}'s start or end was not seen.")};
}

std::vector<Term> terms_of(const ClusterContext& context, const Ledger& ledger,
                           const Detail& detail) {
  const PricedSplit& total = detail.breakdown.total;
  const Line active{.key = "active",
                    .label = "Active",
                    .gpu_s = ledger.active_gpu_s,
                    .cost = total.cost(Part::kWorking) + total.cost(Part::kStalled),
                    .energy_j = total.split.active_j()};
  const Line idle{.key = "idle",
                  .label = "Idle",
                  .gpu_s = ledger.idle_gpu_s,
                  .cost = total.idle_cost(),
                  .energy_j = total.split.idle_j()};
  Line unobserved = line_of(total, Part::kUnobserved, "unobserved", "Unobserved",
                            "There is no reading of whether the GPU worked.");
  unobserved.gpu_s = ledger.unobserved_gpu_s;
  const Line unallocated{.key = "unallocated",
                         .label = "Unallocated",
                         .gpu_s = ledger.unallocated_gpu_s,
                         .cost = detail.breakdown.unallocated_cost,
                         .energy_j = detail.breakdown.unheld.total_j()};
  const Site& site = context.site;
  return {term_of(active, active_lines(context, detail.breakdown), site),
          term_of(idle, idle_lines(context, total), site), term_of(unobserved, {unobserved}, site),
          term_of(unallocated, unallocated_lines(context, unallocated, detail.free_time), site)};
}

void add_free_time(Section& section, const ClusterContext& context, const Ledger& ledger,
                   const FreeTime& free) {
  for (const Line& line : unallocated_lines(context, {.gpu_s = ledger.unallocated_gpu_s}, free)) {
    const Prominence if_known = line.key == "down" ? Prominence::kSummary : Prominence::kPage;
    section.facts.push_back({.key = "ledger.unallocated_gpu_hours." + line.key,
                             .label = line.label,
                             .unit = Unit::kGpuHours,
                             .value = line.gpu_s / kHour,
                             .note = line.meaning,
                             .prominence = line.gpu_s > 0.0 ? if_known : Prominence::kData});
  }
}

}  // namespace gputally::readings
