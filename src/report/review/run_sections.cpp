#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "analysis/job/job_use.hpp"
#include "base/text.hpp"
#include "report/review/sections.hpp"
#include "report/values.hpp"

namespace gputally::review {
namespace {

/// A longer list may be cut short, so its most telling rows come first.
constexpr std::size_t kRowsInOrder = 5;
constexpr std::size_t kGpusShownWhole = 8;
constexpr std::size_t kBarsInChart = 32;

std::string gpu_label(const Review& review, const Run& run, const GpuSeen& gpu) {
  std::string label = gpu.count > 1 ? fmt::format("mean of {:g}", gpu.count) : "GPU";
  if (!gpu.index.empty()) label += ' ' + gpu.index;
  if (!gpu.node.empty() && (run.nodes() > 1 || review.runs.size() > 1))
    label = gpu.node + ' ' + label;
  if (review.totals.jobs > 1) return fmt::format("{} {}", run.id, label);
  if (review.runs.size() == 1) return label;
  return fmt::format("#{} {}", &run - review.runs.data() + 1, label);
}

std::vector<Value> gpu_row(const Review& review, const Run& run, const GpuSeen& gpu) {
  const bool has_phases = run.seen.is_sampled() && gpu.observed_s > 0;
  const auto seconds = [&](Part part) { return has_phases ? gpu.split.seconds(part) : Maybe<>{}; };
  return {gpu_label(review, run, gpu),
          run.id,
          Value::unless_empty(gpu.node),
          Value::unless_empty(gpu.index),
          Value::unless_empty(gpu.model),
          word_for(run.seen.basis),
          gpu.util_pct / 100.0,
          gpu.sm_active_pct / 100.0,
          gpu.peak_memory_mib,
          gpu.memory_mib,
          seconds(Part::kWorking),
          seconds(Part::kStalled),
          seconds(Part::kStartUp),
          seconds(Part::kMidRun),
          seconds(Part::kTail),
          seconds(Part::kUnusedGpus) + seconds(Part::kNeverUsed),
          seconds(Part::kOtherIdle),
          gpu.mean_power_w,
          gpu.energy_j};
}

/// Those of the columns that have something to tell.
std::vector<std::string> telling_columns(const Table& table, std::vector<std::string> always,
                                         const std::vector<std::string>& if_any) {
  for (const std::string& key : if_any) {
    const std::size_t at = column_index(table, key);
    if (std::ranges::any_of(table.rows, [&](const auto& row) { return number_in(row[at]) > 0.0; }))
      always.push_back(key);
  }
  return always;
}

Maybe<> mean_util_share(const Run& run) {
  job::TimeMean mean;
  for (const GpuSeen& gpu : run.seen.gpus) mean.add(gpu.util_pct, gpu.observed_s);
  return mean.value() / 100.0;
}

std::vector<Value> run_row(const Run& run, const JobTable& table) {
  const Job& job = *run.job;
  return {run.id,
          job.state == State::kUnknown ? Value() : name_of(job.state),
          job.start_s,
          job.run_s,
          job.limit_s.widened(),
          Value::unless_empty(table.symbols[job.nodes]),
          job.gpus,
          mean_util_share(run),
          run.seen.gpus.empty() ? Value() : word_for(run.seen.basis),
          run.host.node_memory_mib,
          run.memory_mib(),
          run.busy_cpus(),
          job.cpus.widened(),
          run.host.exit_code};
}

Table run_table(const char* key, const char* title) {
  return {.key = key,
          .title = title,
          .columns = {{"id", "Job"},
                      {"state", "State"},
                      {"start", "Started", Unit::kTime},
                      {"run_s", "Ran", Unit::kSeconds},
                      {"limit_s", "Limit", Unit::kSeconds},
                      {"nodes", "Nodes"},
                      {"gpus", "GPUs", Unit::kGpus},
                      {"gpu_util_share", "Utilisation", Unit::kFraction},
                      {"gpu_basis", "Basis"},
                      {"peak_memory_mib", "Memory", Unit::kMebibytes},
                      {"memory_mib", "Memory asked for", Unit::kMebibytes},
                      {"busy_cpus", "CPUs", Unit::kNumber},
                      {"cpus", "CPUs asked for", Unit::kNumber},
                      {"exit_code", "Exit code", Unit::kCount}}};
}

}  // namespace

Section gpus_section(const Review& review) {
  using enum Unit;
  Table table{.key = "gpus",
              .title = "Each GPU",
              .columns = {{"label", "GPU"},
                          {"job_id", "Job"},
                          {"node", "Node"},
                          {"index", "Index"},
                          {"name", "Model"},
                          {"basis", "Basis"},
                          {"util_share", "Utilisation", kFraction},
                          {"sm_active_share", "SM activity", kFraction},
                          {"peak_memory_mib", "Peak memory", kMebibytes},
                          {"memory_total_mib", "Memory", kMebibytes},
                          {"working_s", "Working", kSeconds},
                          {"stalled_s", "Stalled", kSeconds},
                          {"idle_start_s", "Idle start", kSeconds},
                          {"idle_pauses_s", "Paused", kSeconds},
                          {"idle_tail_s", "Idle tail", kSeconds},
                          {"never_worked_s", "Never worked", kSeconds},
                          {"other_idle_s", "Other idle", kSeconds},
                          {"mean_power_w", "Mean power", kWatts},
                          {"energy_j", "Energy", kJoules}},
              .prominence = review.runs.size() == 1 ? Prominence::kSummary : Prominence::kPage};
  for (const Run& run : review.runs) {
    for (const GpuSeen& gpu : run.seen.gpus) table.rows.push_back(gpu_row(review, run, gpu));
  }
  table.is_shown_whole = table.rows.size() <= kGpusShownWhole;
  if (table.rows.size() > kRowsInOrder) {
    table.title = "GPUs, the least used first";
    const std::size_t util = column_index(table, "util_share");
    std::ranges::stable_sort(table.rows, {},
                             [&](const auto& row) { return number_in(row[util]).value_or(2); });
  }
  const std::vector<std::string> phases =
      telling_columns(table, {},
                      {"working_s", "stalled_s", "idle_start_s", "idle_pauses_s", "idle_tail_s",
                       "never_worked_s", "other_idle_s"});
  table.summary_columns = telling_columns(table, {"label", "util_share"}, {"peak_memory_mib"});
  table.summary_columns.insert(table.summary_columns.end(), phases.begin(), phases.end());
  table.summary_columns =
      telling_columns(table, table.summary_columns, {"mean_power_w", "energy_j"});

  Section section{.key = "gpus", .title = "Its GPUs"};
  if (review.totals.basis == Basis::kApportioned)
    section.lead = "Nothing names its GPUs, so the busiest of its nodes' are taken for its own.";
  if (table.rows.empty()) table.prominence = Prominence::kData;
  if (!phases.empty()) {
    section.charts.push_back({.kind = Chart::Kind::kRanking,
                              .title = "Where each GPU's time went",
                              .note = "Each bar is a sum, not a course of events.",
                              .table = table.key,
                              .x = "label",
                              .y = phases,
                              .y_label = "Time",
                              .wide = true,
                              .max_rows = kBarsInChart});
  }
  section.tables.push_back(std::move(table));
  return section;
}

Section runs_section(const Review& review, const JobTable& table) {
  std::vector<const Run*> runs;
  runs.reserve(review.runs.size());
  for (const Run& run : review.runs) runs.push_back(&run);
  Table own = run_table("runs", review.totals.jobs > 1 ? "Its tasks" : "Its attempts");
  if (review.requests.size() > 1) own.title = "Its components";
  if (runs.size() > kRowsInOrder) {
    own.title += ", failed and long ones first";
    std::ranges::stable_sort(runs, {}, [](const Run* run) {
      return std::tuple(run->job->state == State::kCompleted, is_unfinished(run->job->state),
                        -run->job->run_s.value_or(0));
    });
  }
  for (const Run* run : runs) own.rows.push_back(run_row(*run, table));
  own.prominence = runs.size() > 1 ? Prominence::kSummary : Prominence::kDetail;
  own.summary_columns = telling_columns(
      own, {"id", "state"}, {"run_s", "gpu_util_share", "peak_memory_mib", "busy_cpus"});

  Table others = run_table("other_runs", "Other runs that the advice heeds");
  others.note = "Earlier runs with its owner, name, GPUs and nodes, and other tasks of its array.";
  for (const Run& run : review.others) others.rows.push_back(run_row(run, table));
  if (others.rows.empty()) others.prominence = Prominence::kData;
  return {.key = "runs", .title = "Runs", .tables = {std::move(own), std::move(others)}};
}

}  // namespace gputally::review
