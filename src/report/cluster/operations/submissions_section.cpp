#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/cluster/operations/phrases.hpp"
#include "report/cluster/operations/sections.hpp"

namespace gputally::operations {
namespace {

constexpr std::array<std::string_view, 7> kWeekdays{"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                    "Friday", "Saturday", "Sunday"};

Table week_table(const Submissions& submissions) {
  Table table{.key = "submissions.by_hour",
              .title = "Submissions by weekday and hour",
              .columns = {{"weekday", "Weekday"},
                          {"hour", "Hour", Unit::kCount},
                          {"submissions", "Submissions", Unit::kCount}},
              .prominence = Prominence::kData};
  for (std::size_t hour = 0; hour < kHoursInWeek; ++hour) {
    table.rows.push_back(
        {kWeekdays[hour / kHoursInDay], hour % kHoursInDay, submissions.by_hour[hour]});
  }
  return table;
}

std::string lead_of(const Submissions& submissions) {
  const auto& hours = submissions.by_hour;
  const auto busiest = static_cast<std::size_t>(std::ranges::max_element(hours) - hours.begin());
  return fmt::format("The busiest hour of the week was {} from {:02}:00, with {} of {}.",
                     kWeekdays[busiest / kHoursInDay], busiest % kHoursInDay,
                     with_thousands(hours[busiest].value_or(0)),
                     counted(submissions.total, "submission"));
}

}  // namespace

Section submissions_section(const ClusterContext& context, const Submissions& submissions) {
  const Table week = week_table(submissions);
  Section section{.key = "submissions",
                  .title = "When jobs arrive",
                  .lead = lead_of(submissions),
                  .facts = {{.key = "submissions.total",
                             .label = "GPU submissions",
                             .unit = Unit::kCount,
                             .value = submissions.total,
                             .prominence = Prominence::kData}},
                  .charts = {{.kind = Chart::Kind::kHeatMap,
                              .title = week.title,
                              .note = fmt::format(
                                  "GPU jobs submitted in the covered period, in {}. An array "
                                  "counts once, and so does a job that was requeued. Hours that "
                                  "the inputs do not cover are blank.",
                                  context.zone.name()),
                              .table = week.key,
                              .x = "hour",
                              .y = {"submissions"},
                              .group = "weekday",
                              .wide = true}},
                  .tables = {week}};
  if (submissions.total > 0) return section;
  return unanswered(context, std::move(section),
                    "When jobs arrive: no submission in the covered period has a date. sacct's "
                    "Submit column tells.");
}

}  // namespace gputally::operations
