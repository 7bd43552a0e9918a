#include "report/cluster/trends_section.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/figures.hpp"

namespace gputally {
namespace {

using Doubt = WasteTrend::Doubt;
using WasteMonth = WasteTrend::Month;

/// A smaller change, as a part of the earlier share or of all the time, is called none.
constexpr double kLeastRelativeChange = 0.1;
constexpr double kLeastShareChange = 0.001;

std::string waste_name(const WasteTrend& trend) {
  using Name = std::pair<std::string_view, std::string_view>;
  constexpr auto kNames = std::to_array<Name>({
      {"idle", "Idle time"},
      {"crash-loops", "Crash loops"},
      {"failing-nodes", "Losses on failing nodes"},
      {"time-limit-losses", "Losses at time limits"},
      {"interactive-holds", "Long interactive holds"},
      {"stalled-jobs", "Stalled jobs"},
      {"never-used-gpus", "Never-used GPUs"},
      {"unused-gpus", "Unused GPUs"},
      {"idle-tails", "Idle tails"},
      {"smaller-gpu", "Light jobs on whole GPUs"},
  });
  const auto* known = std::ranges::find(kNames, trend.id, &Name::first);
  return known == kNames.end() ? trend.id : std::string(known->second);
}

std::string doubt_text(Doubt doubt, const MonthBook& book) {
  switch (doubt) {
    case Doubt::kPartlyCovered:
      return fmt::format("the inputs cover {} of it", readable_share(book.covered_share));
    case Doubt::kNothingHeld:
      return "no GPUs were allocated in it";
    case Doubt::kLittleTelemetry:
      return "it has too little telemetry";
    case Doubt::kModelled:
      return "more of it is modelled from means than of other months";
    case Doubt::kUnfinishedJobs:
      return "too many of its jobs have not ended";
    case Doubt::kPoorerRecords:
      return "its records lack states, users, job names or nodes that other months have";
    case Doubt::kNone:
      break;
  }
  return "";
}

/// The latest month that has an earlier one to compare with.
std::optional<std::size_t> latest_compared(const WasteTrend& trend) {
  for (std::size_t i = trend.months.size(); i-- > 0;) {
    if (trend.months[i].previous) return i;
  }
  return std::nullopt;
}

std::string_view direction_of(const WasteTrend& trend, const WasteMonth& month) {
  const double change = *trend.change(month);
  const double earlier_share = *trend.months[*month.previous].share;
  if (std::abs(change) <= std::max(kLeastRelativeChange * earlier_share, kLeastShareChange))
    return "level";
  return change < 0 ? "down" : "up";
}

std::string_view measure_of(const WasteTrend& trend) {
  return trend.rests_on_telemetry ? "observed time" : "allocated time";
}

std::string change_sentence(const Trends& trends, const WasteTrend& trend, std::size_t latest) {
  const WasteMonth& month = trend.months[latest];
  const std::string_view direction = direction_of(trend, month);
  const bool is_level = direction == "level";
  return fmt::format("{} {} {}, {} {} of the {} in {} {} {} in {}.", waste_name(trend),
                     is_level ? "stayed" : "went", direction, is_level ? "at" : "from",
                     readable_share(trend.months[*month.previous].share), measure_of(trend),
                     trends.books[*month.previous].month, is_level ? "and" : "to",
                     readable_share(month.share), trends.books[latest].month);
}

/// Why the trend stops short of the last month; empty if it does not.
std::string last_doubt_sentence(const Trends& trends, const WasteTrend& trend) {
  // An export for a month often runs a few moments into the next.
  constexpr double kSliver = 0.01;
  std::size_t last = trends.books.size() - 1;
  if (last > 0 && trends.books[last].covered_share < kSliver) --last;
  if (trend.months[last].doubt == Doubt::kNone) return "";
  return fmt::format("{} is not compared, as {}.", trends.books[last].month,
                     doubt_text(trend.months[last].doubt, trends.books[last]));
}

Table month_ledger_table(const Trends& trends) {
  Table table{.key = "trends.ledger",
              .title = "The ledger by month",
              .note =
                  "The months add up to the ledger. The last three shares are of the allocated "
                  "time.",
              .columns = {{"month", "Month"},
                          {"covered_share", "Covered", Unit::kFraction},
                          {"capacity_gpu_hours", "Capacity", Unit::kGpuHours},
                          {"unallocated_gpu_hours", "Unallocated", Unit::kGpuHours},
                          {"allocated_gpu_hours", "Allocated", Unit::kGpuHours},
                          {"active_gpu_hours", "Active", Unit::kGpuHours},
                          {"idle_gpu_hours", "Idle", Unit::kGpuHours},
                          {"unobserved_gpu_hours", "Unobserved", Unit::kGpuHours},
                          {"active_share", "Share active", Unit::kFraction},
                          {"idle_share", "Share idle", Unit::kFraction},
                          {"unobserved_share", "Share unobserved", Unit::kFraction}},
              .prominence = Prominence::kDetail};
  for (const MonthBook& book : trends.books) {
    if (!book.is_accounted) continue;
    const Maybe<> allocated_gpu_s = book.allocated_gpu_s;
    table.rows.push_back(
        {book.month, book.covered_share, book.capacity_gpu_s / kHour,
         book.unallocated_gpu_s / kHour, allocated_gpu_s / kHour, book.active_gpu_s / kHour,
         book.idle_gpu_s / kHour, book.unobserved_gpu_s / kHour,
         book.active_gpu_s / allocated_gpu_s, book.idle_gpu_s / allocated_gpu_s,
         (allocated_gpu_s - least(book.observed_gpu_s(), allocated_gpu_s)) / allocated_gpu_s});
  }
  return table;
}

Table month_waste_table(const Trends& trends) {
  Table table{.key = "trends.waste",
              .title = "Waste by month",
              .note = "A finding's months add up to its size. Idle time includes some findings.",
              .columns = {{"month", "Month"},
                          {"id", ""},
                          {"name", "Waste"},
                          {"gpu_hours", "GPU-hours", Unit::kGpuHours},
                          {"allocated_share", "Of allocated time", Unit::kFraction},
                          {"comparable_share", "Comparable share", Unit::kFraction},
                          {"share_change", "Change", Unit::kFraction},
                          {"caveat", "Caveat"}},
              .prominence = Prominence::kDetail};
  for (std::size_t i = 0; i < trends.books.size(); ++i) {
    for (const WasteTrend& trend : trends.waste) {
      const WasteMonth& month = trend.months[i];
      table.rows.push_back({trends.books[i].month, trend.id, waste_name(trend), month.gpu_s / kHour,
                            month.allocated_share, month.share, trend.change(month),
                            doubt_text(month.doubt, trends.books[i])});
    }
  }
  for (const WasteTrend& trend : trends.waste) {
    if (trend.undated_gpu_s == 0) continue;
    table.rows.push_back({Value(), trend.id, waste_name(trend), trend.undated_gpu_s / kHour,
                          Value(), Value(), Value(), "these jobs have no dates"});
  }
  return table;
}

Table latest_table(const Trends& trends) {
  Table table{.key = "trends.latest",
              .title = "The latest change",
              .note = "The change is in points: from 20% to 17% is -3%.",
              .columns = {{"name", "Waste"},
                          {"direction", "Direction"},
                          {"previous_month", "From"},
                          {"previous_share", "Share then", Unit::kFraction},
                          {"month", "To"},
                          {"share", "Share", Unit::kFraction},
                          {"share_change", "Change", Unit::kFraction},
                          {"share_of", "Share of"},
                          {"id", ""}}};
  for (const WasteTrend& trend : trends.waste) {
    const auto latest = latest_compared(trend);
    if (!latest) continue;
    const WasteMonth& month = trend.months[*latest];
    table.rows.push_back({waste_name(trend), direction_of(trend, month),
                          trends.books[*month.previous].month, trend.months[*month.previous].share,
                          trends.books[*latest].month, month.share, trend.change(month),
                          measure_of(trend), trend.id});
  }
  return table;
}

Chart month_ledger_chart(const Ledger& ledger) {
  Chart chart{.kind = Chart::Kind::kStackedBars,
              .title = "The ledger by month",
              .note = "A month that the inputs cover only in part has a shorter bar.",
              .table = "trends.ledger",
              .x = "month",
              .y = {"allocated_gpu_hours"},
              .y_label = "GPU-hours"};
  if (ledger.has_readings) chart.y = {"active_gpu_hours", "idle_gpu_hours", "unobserved_gpu_hours"};
  if (ledger.unallocated_gpu_s) chart.y.emplace_back("unallocated_gpu_hours");
  return chart;
}

}  // namespace

std::string trends_sentence(const Trends& trends) {
  std::vector<std::string> sentences;
  for (const WasteTrend& trend : trends.waste) {
    if (const auto latest = latest_compared(trend)) {
      // One that holds for both is said once, last.
      const std::string doubt = last_doubt_sentence(trends, trend);
      std::erase(sentences, doubt);
      sentences.push_back(change_sentence(trends, trend, *latest));
      if (!doubt.empty()) sentences.push_back(doubt);
    }
    if (trend.id != "idle") break;
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

Section trends_section(const Trends& trends, const Ledger& ledger) {
  Section section{
      .key = "trends",
      .title = "From month to month",
      .lead = trends_sentence(trends),
      .tables = {latest_table(trends), month_waste_table(trends), month_ledger_table(trends)}};
  const auto is_telling = [](const MonthBook& book) { return book.covered_share >= 0.1; };
  const bool spans_months = std::ranges::count_if(trends.books, is_telling) > 1;
  for (Table& table : section.tables) {
    if (!spans_months || table.rows.empty()) table.prominence = Prominence::kData;
  }
  if (!spans_months) return section;
  if (!section.tables.front().rows.empty()) {
    section.charts.push_back(
        {.kind = Chart::Kind::kLines,
         .title = "Waste by month",
         .note = "As a share of the allocated time or, where it takes telemetry, of the observed "
                 "time. A month that cannot be compared is left out.",
         .table = "trends.waste",
         .x = "month",
         .y = {"comparable_share"},
         .group = "name"});
  } else if (!trends.waste.empty()) {
    section.unanswered.emplace_back(
        "Whether the waste went down: that takes two months that the inputs show in full.");
  }
  if (ledger.unobserved_gpu_s) section.charts.push_back(month_ledger_chart(ledger));
  // Without telemetry its zeros for active and idle time could pass for measurements.
  if (!ledger.has_readings) section.tables.back().prominence = Prominence::kData;
  return section;
}

}  // namespace gputally
