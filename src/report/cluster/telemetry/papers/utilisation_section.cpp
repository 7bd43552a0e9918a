#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/cluster/studies/parts.hpp"
#include "report/cluster/studies/user_habits.hpp"
#include "report/cluster/telemetry/papers/parts.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally::papers {
namespace {

constexpr std::size_t kMostJobsListed = 1000;

struct Measure {
  std::string_view key;
  std::string_view label;
  Scatter Utilisation::* scatter;
};
constexpr std::array<Measure, 3> kMeasures{
    {{.key = "util", .label = "Utilisation", .scatter = &Utilisation::util_pct},
     {.key = "bandwidth", .label = "Memory bandwidth", .scatter = &Utilisation::bandwidth_pct},
     {.key = "memory_max", .label = "Peak memory", .scatter = &Utilisation::memory_max_pct}}};

struct NamedGroup {
  std::string_view key;
  std::string_view label;
  const Utilisation* group = nullptr;
};

std::string meaning_of(bool as_published) {
  if (as_published) {
    return "As in the SuperCloud study: only runs of over 30 s, a job's peak is the mean of its "
           "GPUs' peaks, and memory is measured against the most seen or against a V100's.";
  }
  return "Every measured attempt counts, a job's peak is its highest GPU's, and memory is measured "
         "against the GPU's own.";
}

Curves use_curves(std::string key, const std::string& counted, const Utilisation& group) {
  Curves curves{.key = std::move(key),
                .title = fmt::format("What {} used", counted),
                .note = "The further right a curve lies, the more of the GPU they used.",
                .x = {"up_to_pct", "Mean or peak (%)", Unit::kNumber},
                .counted = counted};
  for (const Measure& measure : kMeasures) {
    curves.lines.push_back({.key = fmt::format("{}_share", measure.key),
                            .label = std::string(measure.label),
                            .shares = (group.*measure.scatter).curve.shares()});
  }
  return curves;
}

Curves pcie_curves(const JobUtilisation& found, bool is_superclouds) {
  return {.key = "job_use.curves.pcie",
          .title = "PCIe traffic of jobs",
          .note = is_superclouds ? "Do not trust these: SuperCloud's PCIe counters overflow." : "",
          .x = {"up_to_mb_s", "Mean (MB/s)", Unit::kNumber},
          .counted = "jobs",
          .points = found.pcie_rx_mb_s.curve,
          .lines = {
              {.key = "rx_share", .label = "Received", .shares = found.pcie_rx_mb_s.curve.shares()},
              {.key = "tx_share", .label = "Sent", .shares = found.pcie_tx_mb_s.curve.shares()}}};
}

void add_groups(Section& section, const Column& kind, std::vector<NamedGroup> groups) {
  std::erase_if(groups, [](const NamedGroup& each) { return each.group->count == 0; });
  Table table{.key = "job_use.by_" + kind.key,
              .title = "Use by " + lower(kind.label),
              .columns = {kind,
                          {"gpu_attempts", "GPU attempts", Unit::kCount},
                          {"gpu_hours", "GPU-hours", Unit::kGpuHours},
                          {"util_weighted_pct", "Utilisation by GPU time (%)", Unit::kNumber}},
              .prominence = Prominence::kDetail};
  for (const auto& [key, label, group] : groups) {
    table.rows.push_back({label, group->count, group->gpu_s / kHour, group->weighted_util_pct});
  }
  for (const Measure& measure : kMeasures) {
    table.columns.emplace_back(fmt::format("{}_median_pct", measure.key),
                               fmt::format("{}, median (%)", measure.label), Unit::kNumber);
    Curves curves{.key = fmt::format("job_use.curves.{}_by_{}", measure.key, kind.key),
                  .title = fmt::format("{} by {}", measure.label, lower(kind.label)),
                  .x = {"up_to_pct", fmt::format("{} (%)", measure.label), Unit::kNumber},
                  .counted = "jobs"};
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const Scatter& scatter = groups[i].group->*measure.scatter;
      table.rows[i].emplace_back(scatter.median);
      curves.lines.push_back({.key = fmt::format("{}_share", groups[i].key),
                              .label = std::string(groups[i].label),
                              .shares = scatter.curve.shares()});
    }
    // Only utilisation is drawn, and only where there are groups to tell apart.
    const std::size_t charts = section.charts.size();
    add_curves(section, curves);
    if (&measure != kMeasures.data() || groups.size() < 2) section.charts.resize(charts);
  }
  section.tables.push_back(std::move(table));
}

void add_types_and_classes(Section& section, const JobUtilisation& found) {
  std::vector<NamedGroup> types;
  for (const Utilisation& group : found.by_type) {
    const std::string_view name = name_of(static_cast<Launch>(types.size()));
    types.push_back({.key = name, .label = name, .group = &group});
  }
  add_groups(section, {"type", "Job type"}, std::move(types));

  std::vector<NamedGroup> classes;
  classes.reserve(found.by_class.size());
  for (const Utilisation& group : found.by_class) {
    classes.push_back({.key = studies::kLifeCycles.at(classes.size()),
                       .label = studies::kLifeCycleLabels.at(classes.size()),
                       .group = &group});
  }
  add_groups(section, {"class", "Life-cycle class"}, std::move(classes));
}

Table user_table(const JobUtilisation& found) {
  Table table{.key = "job_use.by_user",
              .title = "Use by user",
              .note = "Means over each user's measured jobs, in which every job counts once.",
              .columns = {{"user", "User"},
                          {"gpu_attempts", "GPU attempts", Unit::kCount},
                          {"gpu_hours", "GPU-hours", Unit::kGpuHours},
                          {"util_weighted_pct", "Utilisation by GPU time (%)", Unit::kNumber},
                          {"run_mean_s", "Run", Unit::kSeconds},
                          {"util_mean_pct", "Utilisation (%)", Unit::kNumber},
                          {"bandwidth_mean_pct", "Memory bandwidth (%)", Unit::kNumber},
                          {"memory_max_mean_pct", "Peak memory (%)", Unit::kNumber}},
              .prominence = Prominence::kDetail};
  for (const UserUtilisation& user : found.users) {
    table.rows.push_back({user.user, user.jobs, user.gpu_s / kHour, user.weighted_util_pct,
                          user.run_s, user.util_pct, user.bandwidth_pct, user.memory_max_pct});
  }
  return table;
}

Table job_table(const ClusterContext& context, std::span<const JobFigures> jobs) {
  Table table{.key = "job_use.largest_jobs",
              .title = "Use by the largest jobs",
              .columns = {{"job_id", "Job"},
                          {"user", "User"},
                          {"gpu_hours", "GPU-hours", Unit::kGpuHours},
                          {"util_mean_pct", "Utilisation (%)", Unit::kNumber},
                          {"util_max_pct", "Peak utilisation (%)", Unit::kNumber},
                          {"bandwidth_mean_pct", "Memory bandwidth (%)", Unit::kNumber},
                          {"memory_max_mib", "Peak memory (MiB)", Unit::kNumber},
                          {"power_mean_w", "Power (W)", Unit::kNumber},
                          {"power_max_w", "Peak power (W)", Unit::kNumber}},
              .prominence = Prominence::kDetail};
  const auto name = [&](Names::Kind kind, std::string_view text) {
    return Value::unless_empty(context.names.show(kind, text));
  };
  for (const JobFigures* each : largest_jobs(jobs, kMostJobsListed)) {
    const Job& job = *each->use->job;
    table.rows.push_back({name(Names::Kind::kJobId, context.table().id_of(job)),
                          name(Names::Kind::kUser, context.table().symbols[job.user]),
                          each->gpu_s / kHour, each->util_pct, each->util_max_pct,
                          each->bandwidth_pct, each->memory_max_mib, each->power_w,
                          each->power_max_w});
  }
  return table;
}

std::string coverage_of(const Selection& selection, std::span<const JobFigures> jobs) {
  std::string text =
      fmt::format("Of {}.", counted(std::ssize(selection.gpu_attempts), "GPU attempt"));
  const auto apportioned = std::ranges::count(jobs, Basis::kApportioned,
                                              [](const JobFigures& job) { return job.use->basis; });
  if (apportioned == 0) return text;
  return text + fmt::format(" For {}, the node's busiest GPUs stand for the job's.",
                            with_thousands(apportioned));
}

std::vector<Fact> facts_of(const Utilisation& all, std::string coverage) {
  const auto fact = [](std::string key, std::string label, Maybe<> percent) {
    return known_or(
        {.key = std::move(key), .label = std::move(label), .unit = Unit::kNumber, .value = percent},
        "No job has this figure, or the GPU time or memory size that it needs.");
  };
  std::vector<Fact> facts{{.key = "job_use.gpu_attempts",
                           .label = "Jobs measured",
                           .unit = Unit::kCount,
                           .value = all.count,
                           .note = std::move(coverage)}};
  for (const Measure& measure : kMeasures) {
    facts.push_back(fact(fmt::format("job_use.{}_median_pct", measure.key),
                         fmt::format("{}, median (%)", measure.label),
                         (all.*measure.scatter).median));
  }
  facts.push_back(
      fact("job_use.util_weighted_pct", "Utilisation by GPU time (%)", all.weighted_util_pct));
  facts.back().prominence = std::max(facts.back().prominence, Prominence::kDetail);
  return facts;
}

std::string lead_of(const Utilisation& all) {
  if (!all.util_pct.median) return "No job has a figure of its utilisation.";
  std::string lead = fmt::format("The median job ran its GPUs at {} utilisation",
                                 readable_percent(all.util_pct.median));
  if (all.memory_max_pct.median) {
    lead += fmt::format(" and at its peak filled {} of their memory",
                        readable_percent(all.memory_max_pct.median));
  }
  if (!all.weighted_util_pct) return lead + '.';
  return lead + fmt::format(". Weighted by GPU time, jobs' utilisation was {}.",
                            readable_percent(all.weighted_util_pct));
}

}  // namespace

Section utilisation_section(const ClusterContext& context, std::span<const JobFigures> jobs,
                            const JobUtilisation& found) {
  Section section{.key = "job-use",
                  .title = "How hard jobs drove their GPUs",
                  .lead = lead_of(found.all),
                  .facts = facts_of(found.all, coverage_of(context.selection, jobs))};
  section.facts.push_back(
      studies::method_fact(context, "job_use", meaning_of(context.as_published)));
  add_curves(section, use_curves("job_use.curves.jobs", "jobs", found.all));
  add_curves(section, use_curves("job_use.curves.users", "users", found.over_users));
  add_types_and_classes(section, found);
  add_curves(section,
             pcie_curves(found, std::ranges::any_of(jobs, &JobFigures::has_supercloud_pcie)));
  section.tables.push_back(user_table(found));
  section.tables.push_back(job_table(context, jobs));
  return section;
}

}  // namespace gputally::papers
