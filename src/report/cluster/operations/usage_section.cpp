#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/cluster/operations/phrases.hpp"
#include "report/cluster/operations/sections.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally::operations {
namespace {

constexpr std::size_t kRowsInChart = 12;

bool is_named(const NamedUse& group) { return !group.name.empty(); }

/// Builds the tables of use, which all have the same figures.
class UseTables {
 public:
  UseTables(const ClusterContext& context, const Use& total)
      : total_(total),
        shows_cost_(has_prices(context.site)),
        shows_unpriced_(shows_cost_ && total.unpriced_gpu_s > 0) {}

  [[nodiscard]] Table empty_table(const std::string& key, const std::string& label,
                                  std::string_view noun) const {
    Table table{.key = "usage.by_" + key,
                .title = fmt::format("GPU-hours by {}", noun),
                .columns = {{key, label},
                            {"gpu_hours", "GPU-hours", Unit::kGpuHours},
                            {"gpu_hours_share", "Share", Unit::kFraction},
                            {"attempts", "Attempts", Unit::kCount}},
                .prominence = Prominence::kDetail,
                .summary_columns = {key, "gpu_hours", "gpu_hours_share"}};
    if (shows_cost_) table.columns.emplace_back("cost", "Cost", Unit::kMoney);
    if (shows_unpriced_) {
      table.columns.emplace_back("unpriced_gpu_hours", "GPU-hours without a price",
                                 Unit::kGpuHours);
    }
    return table;
  }

  std::vector<Value>& add_row(Table& table, const std::string& name, const Use& use) const {
    std::vector<Value>& row = table.rows.emplace_back();
    row.reserve(table.columns.size());
    row.insert(row.end(), {Value::unless_empty(name), use.gpu_hours(),
                           use.gpu_hours() / total_.gpu_hours(), use.attempts});
    if (shows_cost_) row.emplace_back(use.cost());
    if (shows_unpriced_) row.emplace_back(use.unpriced_gpu_s / kHour);
    return row;
  }

  /// Has no rows if the input names nothing of the kind.
  [[nodiscard]] Table by_name(const std::string& key, const std::string& label,
                              std::string_view noun, const std::vector<NamedUse>& groups) const {
    Table table = empty_table(key, label, noun);
    if (std::ranges::any_of(groups, is_named)) {
      for (const NamedUse& group : groups) add_row(table, group.name, group.use);
    }
    return table;
  }

 private:
  const Use& total_;
  bool shows_cost_;
  bool shows_unpriced_;
};

Table with_waits(Table table, const std::vector<NamedUse>& groups) {
  table.columns.emplace_back("median_wait_s", "Median wait", Unit::kSeconds);
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    table.rows[i].emplace_back(groups[i].median_wait_s);
  }
  table.prominence = Prominence::kPage;
  return table;
}

Table month_table(const ClusterContext& context, const UseTables& tables, const Usage& usage) {
  Table table = tables.empty_table("month", "Month", "month");
  table.columns.emplace_back("covered_share", "Covered by the inputs", Unit::kFraction);
  table.note = fmt::format(
      "Months are those of {}. A job's hours are split between them, and the attempt counts in the "
      "first. A month that is not wholly covered shows only the jobs on record.{}",
      context.zone.name(),
      usage.placed_at_submission_gpu_s > 0 ? " Runs without a start begin at their submission."
                                           : "");
  for (const MonthUse& month : usage.by_month) {
    tables.add_row(table, month.month, month.use).emplace_back(month.covered_share);
  }
  return table;
}

Table model_table(const UseTables& tables, const Usage& usage) {
  Table table = tables.by_name("gpu_model", "GPU model", "GPU model", usage.by_model);
  const auto share = [&](ModelSource source) {
    return readable_share(Maybe<>(usage.gpu_s_by_model_source[static_cast<std::size_t>(source)]) /
                          usage.total.gpu_s);
  };
  table.note = fmt::format(
      "Jobs name the model for {} of the hours and the site's nodes give {}; {} is inferred from "
      "other jobs on the same nodes, and {} is unknown.",
      share(ModelSource::kJob), share(ModelSource::kSite), share(ModelSource::kInferred),
      share(ModelSource::kUnknown));
  return table;
}

std::vector<Fact> model_source_facts(const Usage& usage) {
  constexpr std::array<std::pair<const char*, const char*>, kModelSourceCount> kSources{
      {{"job", "named by the job"},
       {"site", "given by the site"},
       {"inferred", "inferred from other jobs"},
       {"unknown", "unknown"}}};
  std::vector<Fact> facts;
  facts.reserve(kSources.size());
  for (std::size_t i = 0; i < kSources.size(); ++i) {
    facts.push_back({.key = fmt::format("usage.gpu_hours_by_model_source.{}", kSources[i].first),
                     .label = fmt::format("GPU-hours whose model is {}", kSources[i].second),
                     .unit = Unit::kGpuHours,
                     .value = usage.gpu_s_by_model_source[i] / kHour,
                     .prominence = Prominence::kData});
  }
  return facts;
}

Chart chart_of(const Table& table) {
  const bool is_over_time = table.columns.front().key == "month";
  const bool is_cut = !is_over_time && table.rows.size() > kRowsInChart;
  return {.kind = is_over_time ? Chart::Kind::kBars : Chart::Kind::kRanking,
          .title = table.title,
          .note = is_cut ? fmt::format("The largest {} of {}. {}", kRowsInChart,
                                       with_thousands(std::ssize(table.rows)), table.note)
                         : table.note,
          .table = table.key,
          .x = table.columns.front().key,
          .y = {"gpu_hours"},
          .max_rows = is_cut ? kRowsInChart : 0};
}

/// `largest user, ada, held 31%`; empty unless there is a choice.
std::string leader_of(const std::vector<NamedUse>& groups, std::string_view noun,
                      const Use& total) {
  const auto named = std::ranges::count_if(groups, is_named);
  if (named < 2 || total.gpu_s == 0) return "";
  const NamedUse& leader = *std::ranges::find_if(groups, is_named);
  return fmt::format("largest {}, {}, held {}", noun, excerpt(leader.name),
                     readable_share(leader.use.gpu_s / total.gpu_s));
}

std::string lead_of(const Usage& usage) {
  std::string group = leader_of(usage.by_account, "account", usage.total);
  if (group.empty()) group = leader_of(usage.by_partition, "partition", usage.total);
  std::vector<std::string> leaders{group, leader_of(usage.by_user, "user", usage.total)};
  std::erase(leaders, "");
  if (leaders.empty()) return "";
  return fmt::format("The {} of the GPU-hours{}.", leaders[0],
                     leaders.size() > 1 ? ", and the " + leaders[1] : "");
}

std::vector<std::string> gaps_of(const ClusterContext& context, const Usage& usage) {
  std::vector<std::string> gaps;
  if (std::ranges::none_of(usage.by_user, is_named)) {
    gaps.emplace_back("Who used the GPUs: the input names no users. sacct's User column tells.");
  }
  if (std::ranges::none_of(usage.by_model, is_named)) {
    gaps.emplace_back(
        "GPU-hours by model: no job names one. Describe the nodes and their GPUs in the settings.");
  }
  if (usage.by_month.empty()) gaps.emplace_back("GPU-hours by month: the input has no dates.");
  if (!has_prices(context.site)) {
    gaps.emplace_back("What the GPU-hours cost: give a price per GPU-hour in the settings.");
  }
  return gaps;
}

}  // namespace

Section usage_section(const ClusterContext& context, const Usage& usage) {
  const UseTables tables(context, usage.total);
  const std::vector<NamedUse> none;
  Section section{.key = "usage",
                  .title = "Where the GPU-hours went",
                  .lead = lead_of(usage),
                  .facts = model_source_facts(usage),
                  .unanswered = gaps_of(context, usage)};
  const auto add = [&](Table table) {
    if (table.rows.empty()) withhold(table);
    if (table.rows.size() > 1) section.charts.push_back(chart_of(table));
    section.tables.push_back(std::move(table));
  };
  add(with_waits(tables.by_name("user", "User", "user", usage.by_user), usage.by_user));
  add(with_waits(tables.by_name("account", "Account", "account", usage.by_account),
                 usage.by_account));
  add(tables.by_name("partition", "Partition", "partition", usage.by_partition));
  add(model_table(tables, usage));
  add(month_table(context, tables, usage));
  add(tables.by_name("qos", "QOS", "QOS", usage.by_qos));
  add(tables.by_name("cluster", "Cluster", "cluster",
                     usage.by_cluster.size() > 1 ? usage.by_cluster : none));

  const auto has_choice = [](const Table& table) { return table.rows.size() > 1; };
  if (const auto first = std::ranges::find_if(section.tables, has_choice);
      first != section.tables.end()) {
    first->prominence = Prominence::kSummary;
  }
  if (!context.selection.gpu_s || usage.total.attempts == 0) {
    return unanswered(
        context, std::move(section),
        "GPU-hours by user, account or month: the input does not say how long its jobs ran.");
  }
  return section;
}

}  // namespace gputally::operations
