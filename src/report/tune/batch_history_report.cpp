#include <cmath>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/tune/batch_reports.hpp"
#include "report/values.hpp"
#include "tune/batch/history.hpp"

namespace gputally {
namespace {

using batch::History;

std::string meaning_of_cost(const batch::Job& job) {
  if (job.eta == 1) return "A run's cost is its energy.";
  return fmt::format("A run's cost is {:g} x its energy + {:g} x {} x its time.", job.eta,
                     1 - job.eta, readable_power(job.max_power_w));
}

Maybe<> saved_fraction(Maybe<> untuned, Maybe<> spent) { return (untuned - spent) / untuned; }

std::vector<std::string> history_answer(const batch::Job& job, const History& history,
                                        std::optional<std::int64_t> best_size) {
  if (!best_size) return {"No batch size that is still in use has reached the target yet."};
  const Maybe<> usual_j = history.sizes[job.index_of(job.default_size)].mean.cost_j;
  const Maybe<> cheaper =
      saved_fraction(usual_j, history.sizes[job.index_of(*best_size)].mean.cost_j);
  std::vector answer{fmt::format("The best batch size so far is {}.", *best_size)};
  if (!usual_j) {
    answer.push_back(fmt::format("The default, {}, has not reached the target.", job.default_size));
    return answer;
  }
  if (*best_size == job.default_size) {
    answer[0] = fmt::format("The best batch size so far is the default, {}.", *best_size);
  } else if (cheaper > 0.0) {
    answer.push_back(fmt::format("Its runs cost {} less than those of the default, {}.",
                                 readable_share(cheaper), job.default_size));
  }
  const double saved = *saved_fraction(history.untuned.cost_j, history.spent.cost_j);
  answer.push_back(fmt::format("With all that exploring has cost, tuning has so far {} {} over {}.",
                               saved < 0 ? "added" : "saved", readable_share(std::abs(saved)),
                               counted(history.reached, "finished run")));
  return answer;
}

Section saving_section(const batch::Job& job, const History& history,
                       const std::vector<batch::Run>& runs) {
  using enum Unit;
  const std::int64_t usual_runs = history.sizes[job.index_of(job.default_size)].reached;
  const std::string basis =
      usual_runs == 0 ? "The default size has not reached the target."
                      : fmt::format("Modelled: against the mean of the default size's {}.",
                                    counted(usual_runs, "run"));
  const auto& [spent, untuned] = std::tie(history.spent, history.untuned);
  Section section{.key = "saving", .title = "The saving so far"};
  section.facts = {{.key = "spent.cost_j",
                    .label = "Cost of all trials",
                    .unit = kJoules,
                    .value = spent.cost_j,
                    .note = "Without those that crashed or still run."},
                   {.key = "saving.cost_fraction",
                    .label = "Cost saved",
                    .unit = kFraction,
                    .value = saved_fraction(untuned.cost_j, spent.cost_j),
                    .note = basis},
                   {.key = "saving.cost_j",
                    .unit = kJoules,
                    .value = untuned.cost_j - spent.cost_j,
                    .note = basis,
                    .prominence = Prominence::kData},
                   {.key = "saving.energy_j",
                    .label = "Energy saved",
                    .unit = kJoules,
                    .value = untuned.energy_j - spent.energy_j,
                    .note = basis,
                    .prominence = Prominence::kSummary},
                   {.key = "saving.time_s",
                    .label = "Time saved",
                    .unit = kSeconds,
                    .value = untuned.time_s - spent.time_s,
                    .note = basis,
                    .prominence = Prominence::kSummary}};

  Table trials{.key = "trials",
               .title = "Trials",
               .columns = {{"number", "Trial", kCount},
                           {"batch_size", "Batch size", kCount},
                           {"outcome", "Outcome"},
                           {"epochs", "Epochs", kCount},
                           {"time_s", "Time", kTiming},
                           {"energy_j", "Energy", kJoules},
                           {"cost_j", "Cost", kJoules},
                           {"saving_so_far_j", "Cost saved so far", kJoules}}};
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const batch::Run& run = runs[index];
    trials.rows.push_back({run.number, run.size, name_of(run.outcome), run.epochs, run.time_s,
                           run.energy_j, run.cost_j, history.saving_so_far_j[index]});
  }
  section.tables = {std::move(trials)};
  if (usual_runs > 0) {
    section.charts = {
        {.kind = Chart::Kind::kLines,
         .title = "Cost saved after each trial",
         .note = "It falls where exploring cost more than the default size would have.",
         .table = "trials",
         .x = "number",
         .y = {"saving_so_far_j"},
         .wide = true}};
  }
  return section;
}

Table sizes_table(const History& history) {
  using enum Unit;
  Table table{.key = "sizes",
              .title = "Batch sizes",
              .note = "Means are over the trials that reached the target.",
              .columns = {{"batch_size", "Batch size", kCount},
                          {"trials", "Trials", kCount},
                          {"reached", "Reached", kCount},
                          {"failed", "Fell short", kCount},
                          {"crashed", "Crashed", kCount},
                          {"is_too_large", "Too large"},
                          {"mean_epochs", "Epochs", kNumber},
                          {"mean_time_s", "Time", kTiming},
                          {"mean_energy_j", "Energy", kJoules},
                          {"mean_cost_j", "Cost", kJoules}},
              .prominence = Prominence::kSummary,
              .summary_columns = {"batch_size", "trials", "reached", "is_too_large", "mean_epochs",
                                  "mean_energy_j", "mean_cost_j"},
              .is_shown_whole = true};
  for (const batch::SizeHistory& size : history.sizes) {
    table.rows.push_back({size.size, size.runs, size.reached, size.failed, size.crashed,
                          size.is_too_large, size.mean_epochs, size.mean.time_s, size.mean.energy_j,
                          size.mean.cost_j});
  }
  return table;
}

}  // namespace

Document batch_history_report(const std::string& name, const batch::Job& job,
                              const std::vector<batch::Run>& runs,
                              std::optional<std::int64_t> best_size) {
  using enum Unit;
  const History history = history_of(job, runs);
  const std::string shown_name = to_clean_utf8(name);
  Section sizes{.key = "sizes", .title = "Cost by batch size", .lead = meaning_of_cost(job)};
  sizes.facts = {{.key = "best_batch_size",
                  .label = "Best batch size",
                  .unit = kCount,
                  .value = best_size,
                  .note = best_size ? "" : "None has reached the target.",
                  .prominence = Prominence::kSummary},
                 {.key = "default_batch_size",
                  .label = "Default batch size",
                  .unit = kCount,
                  .value = job.default_size,
                  .prominence = Prominence::kSummary},
                 {.key = "job", .value = shown_name, .prominence = Prominence::kData},
                 {.key = "policy", .value = name_of(job.policy), .prominence = Prominence::kData},
                 {.key = "eta", .unit = kNumber, .value = job.eta, .prominence = Prominence::kData},
                 {.key = "max_power_w",
                  .unit = kWatts,
                  .value = job.max_power_w,
                  .prominence = Prominence::kData}};
  sizes.tables = {sizes_table(history)};
  sizes.charts = {{.kind = Chart::Kind::kBars,
                   .title = "The cost of reaching the target",
                   .note = "A size that has not reached it has no bar.",
                   .table = "sizes",
                   .x = "batch_size",
                   .y = {"mean_cost_j"},
                   .wide = true}};
  return {.title = fmt::format("Batch sizes of the job '{}'", excerpt(shown_name)),
          .subtitle = fmt::format("{}, by the {} policy", counted(std::ssize(runs), "trial"),
                                  name_of(job.policy)),
          .answer = history_answer(job, history, best_size),
          .sections = {std::move(sizes), saving_section(job, history, runs)}};
}

}  // namespace gputally
