#include <algorithm>
#include <cstddef>
#include <string>

#include <fmt/format.h>

#include "analysis/cluster/studies/workloads.hpp"
#include "report/cluster/studies/parts.hpp"
#include "report/cluster/study_sections.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally {
namespace studies {
namespace {

constexpr std::size_t kMostTypesDrawn = 8;

constexpr const char* kNoTypes =
    "The input gives no workload types. Name them with rules in gputally.toml, "
    "such as these three lines:\n[[workload]]\ntype = \"Eval\"\nnames = [\"*eval*\"]";
constexpr const char* kNoMatch =
    "No GPU attempt meets any [[workload]] rule of the settings. A pattern "
    "must match the whole text, as \"*eval*\" does, and the input must have that column.";

Table type_table(const Workloads& found) {
  Table table = tally_table("workloads.by_type", "Workload types", {"type", "Type"});
  table.columns.emplace_back("median_run_s", "Median run", Unit::kSeconds);
  table.columns.emplace_back("median_wait_s", "Median wait", Unit::kSeconds);
  for (const Workload& type : found.types) {
    Row& row = table.rows.emplace_back(tally_row(type.name, type.tally, found.all));
    row.insert(row.end(), {type.median_run_s, type.median_wait_s});
  }
  return table;
}

Table size_table(const Workloads& found) {
  Table table{.key = "workloads.sizes",
              .title = "GPUs per job, by workload type",
              .note =
                  "A box holds the middle half of the attempts. Its whiskers reach the "
                  "furthest sizes within 1.5 times its length.",
              .columns = {{"type", "Type"},
                          {"low_whisker_gpus", "Low whisker", Unit::kGpus},
                          {"low_quartile_gpus", "Low quartile", Unit::kGpus},
                          {"median_gpus", "Median", Unit::kGpus},
                          {"high_quartile_gpus", "High quartile", Unit::kGpus},
                          {"high_whisker_gpus", "High whisker", Unit::kGpus}},
              .prominence = Prominence::kDetail};
  for (const Workload& type : found.types) {
    const Box& box = type.gpus;
    table.rows.push_back({type.name, box.low_whisker, box.low_quartile, box.median,
                          box.high_quartile, box.high_whisker});
  }
  return table;
}

Chart size_chart(const Table& table) {
  Chart chart{.kind = Chart::Kind::kBoxes,
              .title = table.title,
              .note = table.note,
              .table = table.key,
              .x = "type",
              .y_label = "GPUs",
              .log_y = true,
              .max_rows = kMostTypesDrawn};
  for (const Column& column : std::span(table.columns).subspan(1)) chart.y.push_back(column.key);
  return chart;
}

std::string lead_of(const Workloads& found) {
  if (found.types.empty()) return {};
  const Workload& largest = found.types.front();
  if (largest.tally.attempts() == found.all.attempts())
    return fmt::format("All the GPU work is of one type, {}.", largest.name);
  const Workload& commonest = *std::ranges::max_element(
      found.types, {}, [](const Workload& type) { return type.tally.attempts(); });
  std::string lead = fmt::format("The largest workload is {}, with {}.", largest.name,
                                 both_shares(largest.tally, found.all));
  if (&commonest != &largest) {
    lead += fmt::format(" The commonest is {}, with {}.", commonest.name,
                        both_shares(commonest.tally, found.all));
  }
  return lead;
}

}  // namespace
}  // namespace studies

Section workloads_section(const ClusterContext& context) {
  using namespace studies;
  const Workloads found = workloads(context);
  const Table types = type_table(found);
  const Table sizes = size_table(found);
  Table times = time_curves_table("workloads.times", "Durations and waits by workload type",
                                  {"type", "Type"});
  std::size_t rows_drawn = 0;
  for (std::size_t i = 0; i < found.types.size(); ++i) {
    add_time_curve(times, found.types[i].name, found.types[i].time_curve);
    if (i < kMostTypesDrawn) rows_drawn = times.rows.size();
  }

  Chart shares = tally_chart(types, "Workload types, by count and by GPU time");
  shares.max_rows = kMostTypesDrawn;
  if (found.types.size() > kMostTypesDrawn) {
    shares.note = fmt::format("The charts show the {} largest types.", kMostTypesDrawn);
  }
  Section section{.key = "workloads",
                  .title = "What jobs were for",
                  .lead = lead_of(found),
                  .facts = {method_fact(context, "workloads",
                                        "The first rule in the settings that a job meets gives its "
                                        "type; otherwise the input does.")},
                  .charts = {shares, size_chart(sizes)},
                  .tables = {types, sizes, times}};
  for (Chart& chart : time_curve_charts(times, "workload type")) {
    chart.max_rows = rows_drawn;
    section.charts.push_back(chart);
  }

  if (context.selection.gpu_attempts.empty()) return withheld(section, "");
  if (found.types.empty()) {
    return withheld(section, context.site.workload_rules.empty() ? kNoTypes : kNoMatch);
  }
  return section;
}

}  // namespace gputally
