#include "report/cluster/studies/parts.hpp"

#include <utility>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally::studies {

Table tally_table(std::string key, std::string title, Column group) {
  return {.key = std::move(key),
          .title = std::move(title),
          .columns = {std::move(group),
                      {"gpu_attempts", "GPU attempts", Unit::kCount},
                      {"attempts_share", "Share of attempts", Unit::kFraction},
                      {"gpu_hours", "GPU-hours", Unit::kGpuHours},
                      {"gpu_hours_share", "Share of GPU-hours", Unit::kFraction}},
          .prominence = Prominence::kDetail};
}

Row tally_row(Value group, const Tally& tally, const Tally& whole) {
  return {std::move(group), tally.attempts(), tally.attempts_share(whole),
          whole.gpu_hours() ? tally.gpu_hours() : Maybe<>{}, tally.gpu_hours_share(whole)};
}

Chart tally_chart(const Table& table, std::string title) {
  Chart chart{.kind = Chart::Kind::kBars,
              .title = std::move(title),
              .table = table.key,
              .x = table.columns.front().key,
              .y = {"attempts_share"},
              .y_label = "Share"};
  if (has_values(table, "gpu_hours_share")) chart.y.emplace_back("gpu_hours_share");
  return chart;
}

Table time_curves_table(std::string key, std::string title, Column group) {
  return {.key = std::move(key),
          .title = std::move(title),
          .columns = {std::move(group),
                      {"up_to_s", "At most", Unit::kSeconds},
                      {"run_share", "Share of runs", Unit::kFraction},
                      {"wait_share", "Share of waits", Unit::kFraction}},
          .prominence = Prominence::kData};
}

void add_time_curve(Table& table, std::string_view group, std::span<const TimePoint> curve) {
  for (const TimePoint& point : curve) {
    table.rows.push_back({group, point.up_to_s, point.run_share, point.wait_share});
  }
}

std::vector<Chart> time_curve_charts(const Table& table, std::string_view by_what) {
  std::vector<Chart> charts;
  for (const auto& [column, subject] :
       {std::pair("run_share", "Durations"), std::pair("wait_share", "Waits")}) {
    if (!has_values(table, column)) continue;
    charts.push_back({.kind = Chart::Kind::kLines,
                      .title = fmt::format("{} by {}", subject, by_what),
                      .note = "The further right a curve lies, the longer they were.",
                      .table = table.key,
                      .x = "up_to_s",
                      .y = {column},
                      .group = table.columns.front().key,
                      .log_x = true});
  }
  return charts;
}

Fact method_fact(const ClusterContext& context, std::string_view prefix, std::string meaning) {
  return {.key = fmt::format("{}.method", prefix),
          .label = "Method",
          .value = context.as_published ? "as-published" : "default",
          .note = std::move(meaning),
          .prominence = context.as_published ? Prominence::kPage : Prominence::kDetail};
}

std::string both_shares(const Tally& part, const Tally& whole) {
  std::string text = readable_share(part.attempts_share(whole)) + " of the attempts";
  if (const Maybe<> share = part.gpu_hours_share(whole)) {
    text += fmt::format(" and {} of the GPU-hours", readable_share(share));
  }
  return text;
}

}  // namespace gputally::studies
