#include "app/query/views.hpp"

#include <algorithm>
#include <array>

#include "analysis/rows/job_rows.hpp"
#include "analysis/rows/use_rows.hpp"
#include "report/cluster/cluster_report.hpp"
#include "report/cluster/input_summaries.hpp"
#include "report/values.hpp"

namespace gputally::query {
namespace {

using rows::Cell;
using enum rows::Type;

template <auto kMember, typename Row>
Cell member_text(const Row& row) {
  return rows::text_cell(row.*kMember);
}

template <auto kMember, typename Row>
Cell member_number(const Row& row) {
  return row.*kMember;
}

template <TimeSplit NodeUse::* kSplit, double (TimeSplit::*kSeconds)() const>
Cell node_hours(const NodeUse& node) {
  return ((node.*kSplit).*kSeconds)() / kHour;
}

template <TimeSplit NodeUse::* kSplit>
Cell node_energy(const NodeUse& node) {
  return rows::real_cell((node.*kSplit).total_j());
}

constexpr auto kNodeColumns = std::to_array<rows::Column<NodeUse>>({
    {"node", kText, "The node", member_text<&NodeUse::name>},
    {"shared_active_gpu_hours", kReal, "Seen at work while no one could tell whose GPU was whose",
     node_hours<&NodeUse::shared, &TimeSplit::active_s>},
    {"shared_idle_gpu_hours", kReal, "Seen idle then",
     node_hours<&NodeUse::shared, &TimeSplit::idle_s>},
    {"shared_gpu_energy_j", kReal, "Metered then", node_energy<&NodeUse::shared>},
    {"unheld_active_gpu_hours", kReal, "Seen at work on GPUs that no job held",
     node_hours<&NodeUse::unheld, &TimeSplit::active_s>},
    {"unheld_idle_gpu_hours", kReal, "Seen idle on those",
     node_hours<&NodeUse::unheld, &TimeSplit::idle_s>},
    {"unheld_gpu_energy_j", kReal, "Metered on those", node_energy<&NodeUse::unheld>},
});

constexpr rows::Heading real_heading(std::string_view name, std::string_view meaning) {
  return {.name = name, .type = kReal, .meaning = meaning};
}

constexpr rows::Heading kMonthHeading{
    .name = "month", .type = kText, .meaning = "Such as 2025-03, in the report's zone"};

constexpr std::array kLedgerHeadings{
    kMonthHeading,
    real_heading("covered_share", "The part of it that the inputs cover"),
    real_heading("capacity_gpu_hours", "All that there was"),
    real_heading("unallocated_gpu_hours", "Held by no job"),
    real_heading("allocated_gpu_hours", "Held by jobs, cut at the month's edges"),
    real_heading("active_gpu_hours", "Allocated, and seen at work"),
    real_heading("idle_gpu_hours", "Allocated, and seen idle"),
    real_heading("unobserved_gpu_hours", "With no reading"),
};

constexpr std::array kWasteHeadings{
    kMonthHeading,
    rows::Heading{.name = "id", .type = kText, .meaning = "idle, or a finding's"},
    real_heading("gpu_hours", "Its hours in that month"),
    real_heading("allocated_share", "Of the month's allocated time"),
    real_heading("comparable_share", "Of the time in which it could be seen, if that suffices"),
    real_heading("share_change", "Since the last month that has one"),
    rows::Heading{.name = "caveat", .type = kText, .meaning = "Why the month is not compared"},
};

constexpr auto kFindingColumns = std::to_array<rows::Column<Finding>>({
    {"id", kText, "Such as crash-loops", member_text<&Finding::id>},
    {"gpu_hours", kReal, "What is at stake", member_number<&Finding::gpu_hours>},
    {"saved_gpu_kwh", kReal, "The energy that it would save",
     [](const Finding& finding) { return rows::real_cell(finding.saved_gpu_kwh); }},
    {"job_count", kWhole, "The attempts behind it", member_number<&Finding::job_count>},
    {"title", kText, "What is wrong", member_text<&Finding::title>},
    {"evidence", kText, "The figures behind it", member_text<&Finding::evidence>},
    {"assumption", kText, "What its size takes for granted", member_text<&Finding::assumption>},
    {"next_step", kText, "What to do", member_text<&Finding::next_step>},
    {"command", kText, "A line to paste", member_text<&Finding::command>},
});

constexpr auto kInputColumns = std::to_array<rows::Column<InputReport>>({
    {"path", kText, "As it was named", member_text<&InputReport::path>},
    {"format", kText, "Such as sacct", member_text<&InputReport::format>},
    {"rows", kWhole, "Data records, steps and rejects included", member_number<&InputReport::rows>},
    {"steps", kWhole, "Records of steps", member_number<&InputReport::steps>},
    {"rejected", kWhole, "Records that could not be read", member_number<&InputReport::rejected>},
});

constexpr std::string_view kStoredJobs = R"sql(
  SELECT id, raw_id, cluster, user, account, partition, qos, name, workload,
    nullif(state, 'UNKNOWN'), nullif(launch, 'unknown'), started,
    submit_s, eligible_s, start_s, end_s, wait_s, run_s, limit_s, tasks,
    nodes, node_count, cpus, memory_mib, gpu_models, gpus,
    CAST(gpus * iif(started AND gpus > 0, run_s, 0) / 3600 AS REAL)
  FROM main.attempts)sql";

constexpr std::string_view kStoredInputs =
    "SELECT path, format, rows, steps, rejected FROM main.inputs";

std::vector<rows::Heading> headings_of(const auto&... lists) {
  std::vector<rows::Heading> headings;
  const auto add = [&](const auto& columns) {
    for (const auto& column : columns) headings.push_back(column.heading);
  };
  (add(lists), ...);
  return headings;
}

void add_cells(const auto& columns, const auto& row, std::vector<Cell>& cells) {
  for (const auto& column : columns) cells.push_back(column.of(row));
}

void take_each(const auto& columns, const auto& rows, const TakeRow& take) {
  std::vector<Cell> cells;
  for (const auto& row : rows) {
    cells.clear();
    add_cells(columns, row, cells);
    take(cells);
  }
}

void fill_jobs(Source& source, const TakeRow& take) {
  take_each(rows::job_columns(), rows::job_rows(source.context().selection), take);
}

void fill_job_use(Source& source, const TakeRow& take) {
  const Selection& selection = source.context().selection;
  // Both lists are in the table's order.
  const GpuAttempt* attempt = selection.gpu_attempts.data();
  for (const JobUse& use : source.join().jobs) {
    while (attempt->job != use.job) ++attempt;
    std::vector<Cell> cells;
    add_cells(rows::job_columns(),
              rows::JobRow{.table = &selection.table, .job = use.job, .gpu_s = attempt->gpu_s},
              cells);
    add_cells(rows::use_columns(), use, cells);
    take(cells);
  }
}

void fill_node_use(Source& source, const TakeRow& take) {
  take_each(kNodeColumns, source.join().nodes, take);
}

void fill_gpu_days(Source& source, const TakeRow& take) {
  const ClusterContext& context = source.context();
  if (context.telemetry == nullptr) return;
  for (const Device& device : context.telemetry->devices) {
    if (!device.is_node) take_each(rows::gpu_day_columns(), rows::days_of(device, context), take);
  }
}

void fill_findings(Source& source, const TakeRow& take) {
  take_each(kFindingColumns, source.report().findings, take);
}

void fill_inputs(Source& source, const TakeRow& take) {
  take_each(kInputColumns, source.context().table().inputs, take);
}

void take_table(const Table& table, std::span<const rows::Heading> headings, const TakeRow& take) {
  for (const std::vector<Value>& row : table.rows) {
    std::vector<Cell> cells;
    for (const rows::Heading& heading : headings) {
      const Value& value = row[column_index(table, heading.name)];
      const auto* text = std::get_if<std::string>(&value.data());
      cells.push_back(text == nullptr ? rows::real_cell(number_in(value)) : rows::text_cell(*text));
    }
    take(cells);
  }
}

/// Some columns of the report's table with this key.
View view_of_table(std::string_view name, std::string_view meaning, std::string_view key,
                   std::span<const rows::Heading> headings) {
  const auto fill = [key, headings](Source& source, const TakeRow& take) {
    for (const Section& section : source.report().sections) {
      const auto table = std::ranges::find(section.tables, key, &Table::key);
      if (table != section.tables.end()) take_table(*table, headings, take);
    }
  };
  return {.name = name,
          .meaning = meaning,
          .columns = {headings.begin(), headings.end()},
          .fill = fill};
}

}  // namespace

const Document& Source::report() {
  if (!report_) report_ = cluster_report(context_, {.threads = threads_});
  return *report_;
}

const Join& Source::join() {
  // Only the report can tell when the samples do not fit the jobs, as with a wrong zone.
  static_cast<void>(report());
  if (!join_) join_ = join_telemetry(context_);
  return *join_;
}

std::string Source::warnings(Terminal terminal) const {
  if (report_) return render_warnings(*report_, terminal);
  return render_warnings({.inputs = summarise_inputs(context_.table(), context_.names),
                          .notices = input_notices(context_.table(), context_.names)},
                         terminal);
}

std::span<const View> all_views() {
  static const auto views = std::to_array<View>({
      {.name = "jobs",
       .meaning = "A row for each attempt, with or without GPUs",
       .columns = headings_of(rows::job_columns()),
       .fill = fill_jobs,
       .in_store = kStoredJobs},
      {.name = "job_use",
       .meaning = "A row for each GPU attempt of which anything was observed or reported",
       .columns = headings_of(rows::job_columns(), rows::use_columns()),
       .fill = fill_job_use,
       .needs_telemetry = true},
      {.name = "node_use",
       .meaning = "A row for each node with samples: what its GPUs did that is no single job's",
       .columns = headings_of(kNodeColumns),
       .fill = fill_node_use,
       .needs_telemetry = true},
      {.name = "gpu_days",
       .meaning = "A row for each GPU and day with samples, whoever held it",
       .columns = headings_of(rows::gpu_day_columns()),
       .fill = fill_gpu_days,
       .needs_telemetry = true,
       .needs_days = true},
      view_of_table("ledger_months", "A row for each month of the report's ledger", "trends.ledger",
                    kLedgerHeadings),
      view_of_table("waste_months", "A row for each month and kind of waste", "trends.waste",
                    kWasteHeadings),
      {.name = "findings",
       .meaning = "A row for each of the report's findings",
       .columns = headings_of(kFindingColumns),
       .fill = fill_findings},
      {.name = "inputs",
       .meaning = "A row for each file that was read or imported",
       .columns = headings_of(kInputColumns),
       .fill = fill_inputs,
       .in_store = kStoredInputs},
  });
  return views;
}

std::string_view sql_type(rows::Type type) {
  if (type == kText) return "TEXT";
  return type == kWhole || type == kFlag ? "INTEGER" : "REAL";
}

}  // namespace gputally::query
