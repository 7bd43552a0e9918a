#include "report/tune/power_sections.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"

namespace gputally::power_sections {
namespace {

using enum Unit;

/// The time, the energy and the cost, each over the baseline's.
void add_relative_cells(std::vector<Value>& row, const PowerPoint& point, const PowerStudy& study) {
  const PowerPoint* baseline = study.point_at(study.baseline_limit_w);
  if (baseline == nullptr) {
    row.resize(row.size() + 3);
    return;
  }
  const PowerObjective cost{.goal = PowerGoal::kCost, .eta = study.objective.eta};
  row.emplace_back(point.time_s / baseline->time_s);
  row.emplace_back(point.energy_j / baseline->energy_j);
  row.emplace_back(power_cost(cost, point, study.full_power_w) /
                   power_cost(cost, *baseline, study.full_power_w));
}

/// The saving and the slowdown, each with its margin.
void add_effect_columns(Table& table) {
  table.columns.emplace_back("energy_saving", "Energy saved", kFraction);
  table.columns.emplace_back("energy_saving_margin", "±", kFraction);
  table.columns.emplace_back("slowdown", "Slowdown", kFraction);
  table.columns.emplace_back("slowdown_margin", "±", kFraction);
}

void add_effect_cells(std::vector<Value>& row, const PowerPoint& point, const PowerStudy& study,
                      std::size_t rivals) {
  const PowerPoint* baseline = study.point_at(study.baseline_limit_w);
  if (baseline == nullptr) {
    row.resize(row.size() + 4);
    return;
  }
  const PowerEffect effect = power_effect(point, *baseline, rivals);
  for (const Interval& interval : {effect.energy_saving, effect.slowdown}) {
    row.emplace_back(interval.value);
    row.emplace_back(interval.margin);
  }
}

/// A column of nothing but `unknown` is left out of the terminal.
void show_in_summary(Table& table, std::vector<std::string> keys, const PowerStudy& study) {
  const bool has_errors = std::ranges::any_of(
      study.points, [](const PowerPoint& point) { return point.time_error_s.has_value(); });
  for (const std::string key : {"energy_saving", "slowdown"}) {
    keys.push_back(key);
    if (has_errors) keys.push_back(key + "_margin");
  }
  table.summary_columns = std::move(keys);
  table.prominence = Prominence::kSummary;
  table.is_shown_whole = true;
}

std::string forecast_verdict(const ForecastScore& score) {
  if (!score.error_per_kwh || !score.naive_error_per_kwh) return "No forecast could be scored yet.";
  return fmt::format(
      "Over {}, the forecast was off by {} on average, against {} for \"the same as the last "
      "value\".",
      counted(static_cast<std::int64_t>(score.forecasts), "period"),
      readable_number(*score.error_per_kwh), readable_number(*score.naive_error_per_kwh));
}

Table periods_table(const ChaseReport& report) {
  Table table{.key = "chase.periods",
              .title = "Each period",
              .columns = {{"begin", "From", kTime},
                          {"end", "To", kTime},
                          {"forecast_per_kwh", "Forecast", kNumber},
                          {"actual_per_kwh", "Actual", kNumber},
                          {"limit_w", "Power limit", kWatts}},
              .prominence = Prominence::kDetail};
  for (const ChasePeriod& period : report.periods) {
    table.rows.push_back({period.begin_unix_s, period.end_unix_s, period.forecast_per_kwh,
                          period.actual_per_kwh, period.limit_w});
  }
  return table;
}

}  // namespace

std::string aim_of(const PowerObjective& objective) {
  switch (objective.goal) {
    case PowerGoal::kEnergy:
      return "the least energy";
    case PowerGoal::kTime:
      return "the least time";
    case PowerGoal::kCost:
      return fmt::format("the least cost in energy and time, with η = {:g}", objective.eta);
    case PowerGoal::kSlowdown:
      break;
  }
  return fmt::format("the least energy within a slowdown of {:g}%", 100 * objective.max_slowdown);
}

Section limits(const PowerStudy& study) {
  const std::string& unit = study.unit_name;
  Table table{.key = "limits",
              .title = "Each limit",
              .note = fmt::format("Time and energy are for one {}. Errors are standard errors, and "
                                  "each margin holds with 95% confidence by itself. That of a "
                                  "choice is wider, since it must hold for all limits at once.",
                                  unit),
              .columns = {{"limit_w", "Power limit", kWatts},
                          {"time_s", "Time", kTiming},
                          {"time_error_s", "Its error", kTiming},
                          {"energy_j", "Energy", kJoules},
                          {"energy_error_j", "Its error", kJoules},
                          {"mean_power_w", "Mean power", kWatts},
                          {"relative_time", "Relative time", kFraction},
                          {"relative_energy", "Relative energy", kFraction},
                          {"relative_cost", "Relative cost", kFraction}}};
  add_effect_columns(table);
  show_in_summary(table, {"limit_w", "time_s", "energy_j"}, study);

  std::vector<PowerPoint> points = study.points;
  std::ranges::stable_sort(points, std::greater(), &PowerPoint::limit_w);
  for (const PowerPoint& point : points) {
    table.rows.push_back({point.limit_w, point.time_s, point.time_error_s, point.energy_j,
                          point.energy_error_j, point.energy_j / point.time_s});
    add_relative_cells(table.rows.back(), point, study);
    add_effect_cells(table.rows.back(), point, study, 1);
  }

  Section section{.key = "limits", .title = "Power limits", .tables = {std::move(table)}};
  const PowerPoint* baseline = study.point_at(study.baseline_limit_w);
  if (baseline == nullptr || points.size() < 2) return section;
  section.charts.push_back(
      {.kind = Chart::Kind::kLines,
       .title = "Cost by power limit",
       .note =
           fmt::format("Each is 100% at {:g} W. The cost weighs energy by {:g} and time by {:g}.",
                       baseline->limit_w, study.objective.eta, 1 - study.objective.eta),
       .table = "limits",
       .x = "limit_w",
       .y = {"relative_cost", "relative_energy", "relative_time"},
       .y_label = fmt::format("Against {:g} W", baseline->limit_w),
       .is_cropped = true,
       .wide = true});
  return section;
}

Section objectives(const PowerStudy& study) {
  Table table{.key = "objectives",
              .title = "What each objective chooses",
              .note =
                  "The last row is the rule of Zeus's MaxSlowdownConstraint, which ignores both "
                  "energy and noise.",
              .columns = {{"objective", ""}, {"aim", "Aim"}, {"limit_w", "Power limit", kWatts}}};
  add_effect_columns(table);
  show_in_summary(table, {"aim", "limit_w"}, study);

  const auto add = [&](std::string_view key, std::string aim, const PowerPoint& point) {
    table.rows.push_back({key, std::move(aim), point.limit_w});
    add_effect_cells(table.rows.back(), point, study, study.rivals());
  };
  const auto add_goal = [&](PowerGoal goal, std::string aim) {
    PowerObjective objective = study.objective;
    objective.goal = goal;
    add(name_of(goal), std::move(aim), study.choice_for(objective));
  };
  const double bound = study.objective.max_slowdown;
  add_goal(PowerGoal::kCost, fmt::format("Least cost, η = {:g}", study.objective.eta));
  add_goal(PowerGoal::kEnergy, "Least energy");
  add_goal(PowerGoal::kTime, "Least time");
  add_goal(PowerGoal::kSlowdown, fmt::format("Least energy within {:g}%", 100 * bound));
  add("lowest", fmt::format("Lowest limit within {:g}%", 100 * bound),
      lowest_power_limit_within(1 + bound, study.points));
  return {.key = "objectives", .title = "Objectives", .tables = {std::move(table)}};
}

Section chase(const PowerStudy& study) {
  const ChaseReport& report = *study.chase;
  const bool is_carbon = study.rate_kind == RateKind::kCarbon;
  const auto share = [](const char* key, const char* label, std::optional<double> figure) {
    return Fact{.key = key,
                .label = label,
                .unit = kFraction,
                .value = figure,
                .note = figure ? "Worked out from each limit's time and energy, against the same "
                                 "work under the highest."
                               : "No period with a known rate has run.",
                .prominence = Prominence::kSummary};
  };
  const auto error = [](const char* key, const char* label, std::optional<double> figure) {
    return Fact{.key = key,
                .label = label,
                .unit = kNumber,
                .value = figure,
                .note = figure ? "The mean absolute error, one period ahead, in the rate's unit."
                               : "No forecast has met its rate yet."};
  };
  const ForecastScore& score = report.forecast;
  Section section{
      .key = "chase",
      .title = is_carbon ? "Following the carbon intensity" : "Following the price",
      .lead = forecast_verdict(score),
      .facts = {share("chase.charge_saving", is_carbon ? "Carbon saved" : "Money saved",
                      report.charge_saving),
                share("chase.energy_saving", "Energy saved", report.energy_saving),
                share("chase.slowdown", "Slowdown", report.slowdown),
                {.key = "chase.rate",
                 .value = is_carbon ? "carbon" : "price",
                 .prominence = Prominence::kData},
                {.key = "chase.source", .label = "Rates from", .value = study.rate_source},
                {.key = "chase.forecasts",
                 .label = "Forecasts",
                 .unit = kCount,
                 .value = score.forecasts},
                error("chase.error_per_kwh", "Their error", score.error_per_kwh),
                error("chase.naive_error_per_kwh", "Error of the last value",
                      score.naive_error_per_kwh)},
      .tables = {periods_table(report)}};
  if (report.periods.size() < 2) return section;
  section.charts = {{.kind = Chart::Kind::kLines,
                     .title = "The rate and its forecast",
                     .table = "chase.periods",
                     .x = "begin",
                     .y = {"actual_per_kwh", "forecast_per_kwh"},
                     .y_label = is_carbon ? "g CO2e for each kWh" : "Price of a kWh",
                     .wide = true},
                    {.kind = Chart::Kind::kAreas,
                     .title = "The limit that followed it",
                     .table = "chase.periods",
                     .x = "begin",
                     .y = {"limit_w"},
                     .wide = true}};
  return section;
}

}  // namespace gputally::power_sections
