#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "analysis/cluster/usage.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/cluster/telemetry/ledger_lines.hpp"
#include "report/cluster/telemetry/readings.hpp"
#include "report/cluster/telemetry/words.hpp"

namespace gputally::readings {
namespace {

constexpr std::size_t kRowsInChart = 12;
/// Less than this is not worth a sentence.
constexpr double kSlightShare = 0.01;

bool is_named(const Holding& holding) { return !holding.name.empty(); }

/// Builds the tables of holders, which all have the same figures.
class HolderTables {
 public:
  HolderTables(const ClusterContext& context, const Breakdown& breakdown)
      : shows_stalls_(shows_stalls(context)),
        shows_cost_(has_prices(context.site)),
        shows_energy_(static_cast<bool>(breakdown.total.split.total_j())),
        shows_shared_(!context.table().is_from_labels && breakdown.shared.split.total_s() > 0) {}

  /// Has no rows if the input names nothing of the kind.
  [[nodiscard]] Table of(const std::string& key, const char* label, const char* noun,
                         const std::vector<Holding>& holdings) const {
    Table table{.key = "ledger.by_" + key,
                .title = fmt::format("Idle time by {}", noun),
                .columns = {{key, label},
                            {"idle_gpu_hours", "Idle", Unit::kGpuHours},
                            {"active_gpu_hours", "Active", Unit::kGpuHours},
                            {"unobserved_gpu_hours", "Unobserved", Unit::kGpuHours},
                            {"idle_share", "Share idle", Unit::kFraction},
                            {"stalled_gpu_hours", "Stalled, within active", Unit::kGpuHours}},
                .prominence = Prominence::kDetail,
                .summary_columns = {key, "idle_gpu_hours", "idle_share"}};
    if (shows_cost_) table.columns.emplace_back("idle_cost", "Cost of idle", Unit::kMoney);
    if (shows_energy_) {
      table.columns.emplace_back("idle_gpu_kwh", "Idle GPU kWh", Unit::kNumber);
      table.columns.emplace_back("gpu_kwh", "GPU kWh", Unit::kNumber);
    }
    if (shows_shared_ && key != "node") {
      table.columns.emplace_back("shared_gpu_hours", "Also held on shared nodes", Unit::kGpuHours);
    }
    if (std::ranges::none_of(holdings, is_named)) return table;
    for (const Holding& holding : holdings) {
      table.rows.push_back(row_of(holding));
      table.rows.back().resize(table.columns.size());
    }
    table.note = "In GPU-hours. The rows add up to the ledger.";
    if (!is_named(holdings.back())) table.note += " The last has whatever belongs to no other.";
    return table;
  }

 private:
  [[nodiscard]] std::vector<Value> row_of(const Holding& holding) const {
    const TimeSplit& split = holding.use.split;
    std::vector<Value> row{Value::unless_empty(holding.name),
                           split.idle_s() / kHour,
                           split.active_s() / kHour,
                           split.seconds(Part::kUnobserved) / kHour,
                           Maybe<>(split.idle_s()) / split.observed_s(),
                           shows_stalls_ ? split.seconds(Part::kStalled) / kHour : Maybe<>{}};
    if (shows_cost_) row.emplace_back(holding.use.idle_cost());
    if (shows_energy_) {
      row.emplace_back(split.idle_j() / kJoulesPerKwh);
      row.emplace_back(split.total_j() / kJoulesPerKwh);
    }
    row.emplace_back(holding.shared_gpu_s / kHour);
    return row;
  }

  bool shows_stalls_;
  bool shows_cost_;
  bool shows_energy_;
  bool shows_shared_;
};

/// A job's row also says whose it is, and when in its run it was idle.
Table with_job_columns(Table table, const ClusterContext& context, const Words& words,
                       const std::vector<Holding>& holdings) {
  const std::vector<Column> columns{{"user", "User"},
                                    {"account", words.account_label},
                                    {"start_up_gpu_hours", "Start-up", Unit::kGpuHours},
                                    {"mid_run_gpu_hours", "Mid-run", Unit::kGpuHours},
                                    {"tail_gpu_hours", "Tail", Unit::kGpuHours},
                                    {"never_used_gpu_hours", "Never used", Unit::kGpuHours},
                                    {"unused_gpus_gpu_hours", "Unused GPUs", Unit::kGpuHours}};
  table.columns.insert(table.columns.end(), columns.begin(), columns.end());
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    const Holding& holding = holdings[i];
    const auto name = [&](Names::Kind kind, Symbol Job::* member) -> Value {
      if (holding.job == nullptr) return {};
      return Value::unless_empty(
          context.names.show(kind, context.table().symbols[holding.job->*member]));
    };
    std::vector<Value>& row = table.rows[i];
    row.push_back(name(Names::Kind::kUser, &Job::user));
    row.push_back(name(Names::Kind::kAccount, &Job::account));
    for (const Part part :
         {Part::kStartUp, Part::kMidRun, Part::kTail, Part::kNeverUsed, Part::kUnusedGpus}) {
      row.emplace_back(holding.use.split.seconds(part) / kHour);
    }
  }
  return table;
}

Chart chart_of(const Table& table) {
  const bool is_cut = table.rows.size() > kRowsInChart;
  return {.kind = Chart::Kind::kRanking,
          .title = table.title,
          .note = is_cut ? fmt::format("The {} with the most idle time.", kRowsInChart) : "",
          .table = table.key,
          .x = table.columns.front().key,
          .y = {"idle_gpu_hours", "active_gpu_hours", "unobserved_gpu_hours"},
          .y_label = "GPU-hours",
          .max_rows = is_cut ? kRowsInChart : 0};
}

std::string lead_of(const ClusterContext& context, const Breakdown& breakdown, const Words& words) {
  const Maybe<> idle_s = breakdown.total.split.idle_s();
  std::string lead;
  for (const auto& [holdings, noun] :
       {std::pair(&breakdown.by_user, "user"), std::pair(&breakdown.by_account, words.account)}) {
    if (!lead.empty() || std::ranges::count_if(*holdings, is_named) < 2) continue;
    if (const Maybe<> share = holdings->front().use.split.idle_s() / idle_s; share > 0.0) {
      lead = fmt::format("The {} with the most idle time is {}, with {} of it.", noun,
                         excerpt(holdings->front().name), readable_share(share));
    }
  }
  const Maybe<> shared_share = breakdown.shared.split.idle_s() / idle_s;
  if (shared_share >= kSlightShare && !context.table().is_from_labels) {
    lead += fmt::format(
        "{}No one is blamed for {} of the idle time, since several jobs shared the node and no "
        "label says whose GPU was whose.",
        lead.empty() ? "" : " ", readable_share(shared_share));
  }
  return lead;
}

}  // namespace

Section holders_section(const ClusterContext& context, const Ledger& ledger,
                        const Breakdown& breakdown) {
  const Words words = words_of(context);
  const HolderTables tables(context, breakdown);
  Section section{
      .key = "holders",
      .title = "Whose GPUs were idle",
      .lead = lead_of(context, breakdown, words),
      .tables = {tables.of("user", "User", "user", breakdown.by_user),
                 tables.of("account", words.account_label, words.account, breakdown.by_account),
                 tables.of("workload", "Workload", "workload", breakdown.by_workload),
                 tables.of("partition", "Partition", "partition", breakdown.by_partition),
                 tables.of("node", "Node", "node", breakdown.by_node),
                 with_job_columns(tables.of("job_id", words.job_label, words.job, breakdown.by_job),
                                  context, words, breakdown.by_job)}};
  section.tables.back().key = "ledger.by_job";
  const bool has_readings = ledger.observed_gpu_s() > 0.0;
  for (Table& table : section.tables) {
    if (table.rows.empty() || !has_readings) {
      table.prominence = Prominence::kData;
    } else if (table.rows.size() > 1) {
      if (section.charts.empty()) table.prominence = Prominence::kSummary;
      section.charts.push_back(chart_of(table));
    }
  }
  return section;
}

}  // namespace gputally::readings
