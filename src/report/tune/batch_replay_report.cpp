#include <cmath>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/tune/batch_reports.hpp"

namespace gputally {
namespace {

Table replayed_sizes(const batch::ReplayPlan& plan, const batch::ReplayResult& result) {
  using enum Unit;
  Table table{.key = "sizes",
              .title = "Batch sizes",
              .note = "A size whose recorded runs all miss the target has no cost.",
              .columns = {{"batch_size", "Batch size", kCount},
                          {"expected_cost_j", "Cost", kJoules},
                          {"cost_ratio", "Against the best", kNumber},
                          {"mean_trials", "Trials", kNumber}},
              .prominence = Prominence::kSummary,
              .is_shown_whole = true};
  for (std::size_t index = 0; index < result.sizes.size(); ++index) {
    const auto& [cost_j, runs] = result.sizes[index];
    auto& row = table.rows.emplace_back();
    row.emplace_back(plan.job.sizes[index]);
    row.emplace_back(cost_j);
    row.emplace_back(cost_j / result.best_cost_j);
    row.emplace_back(runs);
  }
  return table;
}

Table regret_over_time(const batch::ReplayResult& result) {
  Table table{.key = "recurrences",
              .title = "Regret so far",
              .columns = {{"number", "Recurrence", Unit::kCount},
                          {"regret_runs", "Regret, in best runs", Unit::kNumber}},
              .prominence = Prominence::kDetail};
  for (const double regret_j : result.regret_so_far_j)
    table.rows.push_back({table.rows.size() + 1, regret_j / result.best_cost_j});
  return table;
}

}  // namespace

Document batch_replay_report(const std::string& workload, double target,
                             const batch::ReplayPlan& plan, const batch::ReplayResult& result) {
  using enum Unit;
  using enum Prominence;
  const double regret_runs = result.regret_j.mean / result.best_cost_j;
  Section section{.key = "replay", .title = "Replay"};
  section.facts = {
      {.key = "workload", .value = workload, .prominence = kData},
      {.key = "target", .unit = kNumber, .value = target, .prominence = kData},
      {.key = "policy", .value = name_of(plan.job.policy), .prominence = kData},
      {.key = "seeds", .unit = kCount, .value = plan.seeds, .prominence = kData},
      {.key = "best_batch_size",
       .label = "Best batch size",
       .unit = kCount,
       .value = result.best_size,
       .prominence = kSummary},
      {.key = "best_cost_j",
       .label = "Expected cost of the best size",
       .unit = kJoules,
       .value = result.best_cost_j},
      {.key = "regret_j", .unit = kJoules, .value = result.regret_j.mean, .prominence = kData},
      {.key = "regret_runs",
       .label = "Regret, in best runs",
       .unit = kNumber,
       .value = regret_runs,
       .note = "All that was spent beyond the best size's cost.",
       .prominence = kSummary},
      {.key = "regret_error_runs",
       .label = "Its standard error",
       .unit = kNumber,
       .value = result.regret_j.error / result.best_cost_j,
       .note = result.regret_j.error ? "" : "One seed cannot tell it.",
       .prominence = kSummary},
      {.key = "final_excess_fraction",
       .label = "Last size's excess cost",
       .unit = kFraction,
       .value = result.final_excess.mean,
       .note = "The expected cost of the last recurrence's size, over the best.",
       .prominence = kSummary},
      {.key = "mean_failed_trials",
       .label = "Trials that fell short",
       .unit = kNumber,
       .value = result.failed_runs}};
  section.tables = {replayed_sizes(plan, result), regret_over_time(result)};
  section.charts = {{.kind = Chart::Kind::kLines,
                     .title = "Regret after each recurrence",
                     .note = "It levels off once the best size is found.",
                     .table = "recurrences",
                     .x = "number",
                     .y = {"regret_runs"}},
                    {.kind = Chart::Kind::kBars,
                     .title = "Trials of each size",
                     .table = "sizes",
                     .x = "batch_size",
                     .y = {"mean_trials"}}};
  return {.title = fmt::format("Replay of {}", excerpt(workload, 120)),
          .subtitle = fmt::format("Target {}, default size {}, the mean of {}", target,
                                  plan.job.default_size, counted(plan.seeds, "seed")),
          .answer = {fmt::format("Over {}, the {} policy spent the cost of {} runs {} than always "
                                 "using the best size, {}, would have.",
                                 counted(plan.recurrences, "recurrence"), name_of(plan.job.policy),
                                 readable_number(std::abs(regret_runs)),
                                 regret_runs < 0 ? "less" : "more", result.best_size)},
          .sections = {std::move(section)}};
}

}  // namespace gputally
