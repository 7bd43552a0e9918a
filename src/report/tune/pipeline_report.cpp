#include "report/tune/pipeline_report.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/values.hpp"
#include "tune/pipeline/pricing.hpp"

namespace gputally::pipeline {
namespace {

/// The same times, summed in another order, are no slowdown.
double slowdown_of(const IterationCost& cost, const IterationCost& baseline) {
  const double fraction = (cost.time_s / baseline.time_s) - 1;
  return std::abs(fraction) < 1e-9 ? 0 : fraction;
}

/// The plan beside the highest clocks. With a straggler, both wait for it.
struct Comparison {
  Comparison(const Graph& graph, const PipelinePlan& plan, const PipelineOptions& options)
      : before(*plan.baseline), after(*plan.chosen.cost) {
    if (options.straggler) straggler_s = *options.straggler * before.time_s;
    before_j = energy_until_j(graph, before, straggler_s.value_or(0));
    after_j = energy_until_j(graph, after, straggler_s.value_or(0));
  }

  [[nodiscard]] double saving() const { return 1 - (after_j / before_j); }
  [[nodiscard]] double slowdown() const { return slowdown_of(after, before); }

  IterationCost before;
  IterationCost after;
  Maybe<> straggler_s;
  double before_j = 0;
  double after_j = 0;
};

std::vector<std::string> plan_answer(const Comparison& comparison) {
  const double saving = comparison.saving();
  std::string pace = "with no slowdown";
  if (comparison.straggler_s && comparison.after.time_s <= *comparison.straggler_s * (1 + 1e-9)) {
    pace = fmt::format("beside a straggler that takes {}", readable_timing(comparison.straggler_s));
  } else if (comparison.slowdown() > 0) {
    pace = fmt::format("and takes {} longer", readable_share(comparison.slowdown()));
  }
  return {fmt::format("This plan {} {} of an iteration's energy {}: {} in place of {}.",
                      saving < 0 ? "adds" : "saves", readable_share(std::abs(saving)), pace,
                      readable_energy(comparison.after_j), readable_energy(comparison.before_j)),
          "These figures are modelled from the profile, for one GPU to a stage. They leave out "
          "communication, and the time that a change of clock takes."};
}

std::vector<Fact> plan_facts(const PipelinePlan& plan, const Comparison& comparison,
                             const PipelineOptions& options) {
  const auto fact = [](const char* key, const char* label, Unit unit, Value value,
                       Prominence prominence) {
    return Fact{.key = key,
                .label = label,
                .unit = unit,
                .value = std::move(value),
                .prominence = prominence};
  };
  using enum Prominence;
  const Maybe<> waiting_j = comparison.after_j - comparison.after.energy_j;
  const Maybe<> baseline_waiting_j = comparison.before_j - comparison.before.energy_j;
  std::vector<Fact> facts{
      fact("saving_fraction", "Energy saved", Unit::kFraction, comparison.saving(), kSummary),
      fact("time_s", "Iteration", Unit::kTiming, comparison.after.time_s, kSummary),
      fact("baseline_time_s", "At the highest clocks", Unit::kTiming, comparison.before.time_s,
           kSummary),
      fact("slowdown_fraction", "Slowdown", Unit::kFraction, comparison.slowdown(), kData),
      fact("energy_j", "Energy", Unit::kJoules, comparison.after.energy_j, kPage),
      fact("baseline_energy_j", "Energy at the highest clocks", Unit::kJoules,
           comparison.before.energy_j, kPage),
      fact("schedule", "Schedule", Unit::kText, name_of(plan.schedule), kData),
      fact("microbatches", "Microbatches", Unit::kCount, plan.microbatches, kData),
      fact("chunks", "Chunks on each GPU", Unit::kCount, plan.chunks, kData),
      fact("blocking_power_w", "Blocking power", Unit::kWatts, *plan.blocking_power_w, kData)};
  if (options.deadline_s)
    facts.push_back(fact("deadline_s", "Deadline", Unit::kTiming, *options.deadline_s, kPage));
  if (options.straggler) {
    facts.insert(
        facts.end(),
        {fact("straggler.time_s", "Straggler", Unit::kTiming, comparison.straggler_s, kPage),
         fact("straggler.wait_j", "Waiting for it", Unit::kJoules, waiting_j, kPage),
         fact("straggler.baseline_wait_j", "Waiting for it at the highest clocks", Unit::kJoules,
              baseline_waiting_j, kPage)});
  }
  return facts;
}

Table stage_table(const Iteration& iteration, int gpus) {
  Table table{.key = "stages",
              .title = "By stage",
              .columns = {{"stage", "Stage", Unit::kCount},
                          {"busy_fraction", "Busy", Unit::kFraction},
                          {"lowest_clock_mhz", "Lowest clock", Unit::kMegahertz},
                          {"mean_clock_mhz", "Mean clock", Unit::kMegahertz},
                          {"highest_clock_mhz", "Highest clock", Unit::kMegahertz}},
              .prominence = Prominence::kSummary,
              .is_shown_whole = gpus <= 16};
  const std::size_t steps = iteration.spans.size() / gpus;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    const auto spans = std::span(iteration.spans).subspan(gpu * steps, steps);
    const auto [lowest, highest] = std::ranges::minmax(spans, {}, &Span::clock_mhz);
    double busy_s = 0;
    double megacycles = 0;
    for (const Span& span : spans) {
      busy_s += span.end_s - span.start_s;
      megacycles += (span.end_s - span.start_s) * span.clock_mhz;
    }
    table.rows.push_back({gpu, busy_s / iteration.cost.time_s, lowest.clock_mhz,
                          megacycles / busy_s, highest.clock_mhz});
  }
  return table;
}

/// One table holds both, so that they share their axis and their colours.
Table timeline_table(const Iteration& before, const Iteration& after) {
  Table table{.key = "timeline",
              .title = "Every instruction",
              .columns = {{"lane", "Stage"},
                          {"instruction", "Instruction"},
                          {"start_s", "Time into the iteration", Unit::kTiming},
                          {"end_s", "End", Unit::kTiming},
                          {"clock_mhz", "Clock", Unit::kMegahertz}},
              .prominence = Prominence::kData};
  for (const auto& [name, iteration] : {std::pair("Before", &before), {"After", &after}}) {
    for (const Span& span : iteration->spans) {
      const PipelineStep& step = span.step;
      const std::string chunk =
          step.stage == span.gpu ? "" : fmt::format(" of virtual stage {}", step.stage);
      table.rows.push_back(
          {fmt::format("{}: stage {}", name, span.gpu),
           fmt::format("{} {}{}", name_of(step.instruction), step.microbatch, chunk), span.start_s,
           span.end_s, span.clock_mhz});
    }
  }
  return table;
}

Section schedule_section(const Graph& graph, const PipelinePlan& plan) {
  const Iteration before = play(graph, at_highest_clocks(graph).clocks_mhz);
  const Iteration after = play(graph, plan.chosen.clocks_mhz);
  return {.key = "schedule",
          .title = "Schedule",
          .charts = {{.kind = Chart::Kind::kTimeline,
                      .title = "One iteration, before and after",
                      .note = "Each bar is an instruction, coloured by its clock. In the gaps the "
                              "GPU waits for a neighbour.",
                      .table = "timeline",
                      .x = "start_s",
                      .y = {"end_s", "clock_mhz", "instruction"},
                      .group = "lane",
                      .wide = true}},
          .tables = {stage_table(after, graph.shape.gpus), timeline_table(before, after)}};
}

/// The points at which more time still saves energy, though no straggler is there to wait for.
Table frontier_table(const PipelinePlan& plan) {
  Table table{.key = "frontier",
              .title = "Least energy for each time",
              .columns = {{"time_s", "Iteration time", Unit::kTiming},
                          {"energy_j", "Energy", Unit::kJoules},
                          {"slowdown_fraction", "Slowdown", Unit::kFraction},
                          {"saving_fraction", "Energy saved", Unit::kFraction}},
              .prominence = Prominence::kSummary,
              .is_shown_whole = true};
  Maybe<> least_j;
  for (const ClockPlan& point : plan.frontier) {
    const auto [time_s, energy_j] = *point.cost;
    if (energy_j >= least_j) continue;
    least_j = energy_j;
    table.rows.push_back({time_s, energy_j, slowdown_of(*point.cost, *plan.baseline),
                          1 - (energy_j / plan.baseline->energy_j)});
  }
  return table;
}

Section frontier_section(const Graph& graph, const PipelinePlan& plan) {
  Table stragglers{.key = "stragglers",
                   .title = "Beside a straggler",
                   .columns = {{"slowdown_fraction", "The straggler's slowdown", Unit::kFraction},
                               {"saving_fraction", "Energy saved", Unit::kFraction}},
                   .prominence = Prominence::kDetail};
  for (const ClockPlan& point : plan.frontier) {
    if (slowdown_of(*point.cost, *plan.baseline) < 0) continue;
    const double before_j = energy_until_j(graph, *plan.baseline, point.cost->time_s);
    stragglers.rows.push_back(
        {slowdown_of(*point.cost, *plan.baseline), 1 - (point.cost->energy_j / before_j)});
  }
  return {.key = "frontier",
          .title = "Time against energy",
          .charts = {{.kind = Chart::Kind::kLines,
                      .title = "The frontier",
                      .note = fmt::format("The highest clocks take {} and {}. The line ends where "
                                          "going slower would cost more.",
                                          readable_timing(plan.baseline->time_s),
                                          readable_energy(plan.baseline->energy_j)),
                      .table = "frontier",
                      .x = "slowdown_fraction",
                      .y = {"energy_j"},
                      .is_cropped = true},
                     {.kind = Chart::Kind::kLines,
                      .title = "Saving beside a straggler",
                      .note = "Against running at the highest clocks and then waiting for it.",
                      .table = "stragglers",
                      .x = "slowdown_fraction",
                      .y = {"saving_fraction"}}},
          .tables = {frontier_table(plan), std::move(stragglers)}};
}

}  // namespace

Document document_of(const Graph& graph, const PipelinePlan& plan, const PipelineOptions& options) {
  const Comparison comparison(graph, plan, options);
  Section schedule = schedule_section(graph, plan);
  schedule.facts = plan_facts(plan, comparison, options);
  return {
      .title = "Clocks for a pipeline",
      .subtitle = fmt::format("{}, {}, {} {}, {} while waiting", name_of(plan.schedule),
                              counted(graph.shape.gpus, "stage"), plan.microbatches,
                              plan.microbatches == 1 ? "microbatch" : "microbatches",
                              readable_power(graph.blocking_power_w)),
      .answer = plan_answer(comparison),
      .sections = {std::move(schedule), frontier_section(graph, plan)},
      .credits = {"The problem is that of Perseus: Chung et al., Reducing Energy Bloat in Large "
                  "Model Training, SOSP 2024."},
      .hint = "--output FILE saves the plan; --html FILE draws the schedule."};
}

}  // namespace gputally::pipeline
