#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/cluster/operations/phrases.hpp"
#include "report/cluster/operations/sections.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally::operations {
namespace {

/// The median of fewer waits than this is too much a matter of luck to be singled out.
constexpr std::int64_t kLeastWaits = 5;

Table wait_table(std::string key, std::string title, Column group,
                 const std::vector<WaitGroup>& groups) {
  Table table{.key = std::move(key),
              .title = std::move(title),
              .note =
                  "An attempt that never started has no wait, so a queue that people give up on "
                  "looks shorter than it is.",
              .columns = {std::move(group),
                          {"started_attempts", "Started", Unit::kCount},
                          {"median_wait_s", "Median wait", Unit::kSeconds},
                          {"mean_wait_s", "Mean wait", Unit::kSeconds},
                          {"p90_wait_s", "90th percentile", Unit::kSeconds},
                          {"waited_gpu_hours", "GPU-hours waited", Unit::kGpuHours},
                          {"held_gpu_hours", "GPU-hours held back", Unit::kGpuHours},
                          {"never_started_attempts", "Never started", Unit::kCount}}};
  for (const WaitGroup& row : groups) {
    table.rows.push_back({Value::unless_empty(row.name), row.waits, row.median_s, row.mean_s,
                          row.p90_s, row.waited_gpu_s / kHour, row.held_gpu_s / kHour,
                          row.never_started});
  }
  return table;
}

Chart wait_chart(const Table& table) {
  constexpr std::size_t kMostGroups = 10;
  std::string note =
      "Half of the attempts started within the median, and nine in ten within the 90th percentile.";
  if (table.rows.size() > kMostGroups)
    note += fmt::format(" Only the first {} of {} are drawn.", kMostGroups, table.rows.size());
  return {.kind = Chart::Kind::kBars,
          .title = table.title,
          .note = std::move(note),
          .table = table.key,
          .x = table.columns.front().key,
          .y = {"median_wait_s", "p90_wait_s"},
          .y_label = "Wait",
          .max_rows = kMostGroups};
}

std::vector<Fact> facts_of(const WaitGroup& all) {
  const char* no_holds = "The input has no eligible times, so held time is part of the waits.";
  const Prominence holds = all.held ? Prominence::kPage : Prominence::kData;
  return {{.key = "waits.median_wait_s",
           .label = "Median wait",
           .unit = Unit::kSeconds,
           .value = all.median_s,
           .note = all.held ? "From when a GPU attempt was eligible until it started."
                            : "From when a GPU attempt was submitted until it started.",
           .prominence = Prominence::kSummary},
          {.key = "waits.mean_wait_s",
           .label = "Mean wait",
           .unit = Unit::kSeconds,
           .value = all.mean_s},
          {.key = "waits.p90_wait_s",
           .label = "90th percentile",
           .unit = Unit::kSeconds,
           .value = all.p90_s,
           .note = "One attempt in ten waited longer."},
          {.key = "waits.waited_gpu_hours",
           .label = "GPU-hours waited",
           .unit = Unit::kGpuHours,
           .value = all.waited_gpu_s / kHour,
           .note = "Each attempt's GPUs times its whole wait."},
          {.key = "waits.held_attempts",
           .label = "Attempts held back",
           .unit = Unit::kCount,
           .value = count_cell(all.held),
           .note = all.held ? "By a dependency, a begin time or a person." : no_holds,
           .prominence = holds},
          {.key = "waits.held_gpu_hours",
           .label = "GPU-hours held back",
           .unit = Unit::kGpuHours,
           .value = all.held_gpu_s / kHour,
           .note = all.held ? "From submission until eligible; not part of the waits." : no_holds,
           .prominence = holds},
          {.key = "waits.never_started_attempts",
           .label = "GPU attempts that never started",
           .unit = Unit::kCount,
           .value = all.never_started}};
}

/// The group with the longest median wait, if it stands out from the whole.
const WaitGroup* slowest_of(const std::vector<WaitGroup>& groups, const WaitGroup& all) {
  const WaitGroup* slowest = nullptr;
  Maybe<> longest_s = greatest(all.median_s * 1.5, kMinute);
  for (const WaitGroup& group : groups) {
    if (group.name.empty() || group.waits < kLeastWaits || !(group.median_s > longest_s)) continue;
    slowest = &group;
    longest_s = group.median_s;
  }
  return slowest;
}

std::string within(double wait_s) {
  return wait_s < 1 ? "at once" : "within " + readable_duration(wait_s);
}

std::string lead_of(const Waits& waits) {
  if (waits.all.waits == 0) return "";
  std::string lead = *waits.all.p90_s < 1
                         ? "At least nine in ten GPU runs started at once"
                         : fmt::format("Half of the GPU runs started {}, and nine in ten {}",
                                       within(*waits.all.median_s), within(*waits.all.p90_s));
  const WaitGroup* size = slowest_of(waits.by_size, waits.all);
  const WaitGroup* partition = slowest_of(waits.by_partition, waits.all);
  if (partition != nullptr && (size == nullptr || partition->median_s > size->median_s)) {
    lead += fmt::format(". Those in partition {} waited longest, typically {}",
                        excerpt(partition->name), readable_duration(*partition->median_s));
  } else if (size != nullptr) {
    lead += fmt::format(". Those with {} GPU{} waited longest, typically {}", size->name,
                        size->name == "1" || size->name == "under 1" ? "" : "s",
                        readable_duration(*size->median_s));
  }
  return lead + '.';
}

}  // namespace

Section waits_section(const ClusterContext& context, const Waits& waits) {
  Section section{.key = "waits",
                  .title = "Who waited",
                  .lead = lead_of(waits),
                  .facts = facts_of(waits.all),
                  .tables = {wait_table("waits.by_size", "Waits by size", {"size_class", "GPUs"},
                                        waits.by_size),
                             wait_table("waits.by_partition", "Waits by partition",
                                        {"partition", "Partition"}, waits.by_partition)}};
  if (!has_values(section.tables[1], "partition")) withhold(section.tables[1]);
  for (const Table& table : section.tables) {
    if (table.rows.size() > 1) section.charts.push_back(wait_chart(table));
  }
  if (waits.all.waits == 0) {
    const bool none_started = waits.all.never_started == std::ssize(context.selection.gpu_attempts);
    return unanswered(context, std::move(section),
                      none_started
                          ? "How long jobs waited: no GPU attempt has started."
                          : "How long jobs waited: the input lacks their submission or "
                            "their start. sacct's Submit, Eligible and Start columns tell.");
  }
  if (!waits.all.held) {
    section.unanswered.emplace_back(
        "How much of the waiting was for a dependency or a hold: sacct's Eligible column tells.");
  }
  return section;
}

}  // namespace gputally::operations
