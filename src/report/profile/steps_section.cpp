#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "analysis/profile/statistics.hpp"
#include "base/text.hpp"
#include "report/profile/diagnosis_sections.hpp"

namespace gputally::profile {
namespace {

constexpr std::size_t kMostListedSteps = 10'000;
constexpr std::size_t kMostDrawnSteps = 120;

std::vector<Fact> step_facts(const Diagnosis& diagnosis, const DeviceDiagnosis* first) {
  std::vector<Nanoseconds> lengths_ns;
  for (const DeviceDiagnosis& device : diagnosis.devices) {
    if (!device.is_judged) continue;
    for (const StepTime& step : device.steps) lengths_ns.push_back(step.span.duration_ns());
  }
  const Statistics steps_ns = statistics_of(lengths_ns);
  const bool is_marked = first != nullptr;
  const auto fact = [&](const char* key, const char* label, Unit unit, Prominence prominence,
                        Value value) {
    if (!is_marked) {
      return Fact{.key = key,
                  .label = label,
                  .unit = unit,
                  .note = "No range marks the steps.",
                  .prominence = Prominence::kData};
    }
    return Fact{.key = key,
                .label = label,
                .unit = unit,
                .value = std::move(value),
                .prominence = prominence};
  };
  return {
      fact("steps.marker", "Marked by", Unit::kText, Prominence::kPage,
           is_marked ? first->step_marker : ""),
      fact("steps.count", "Steps", Unit::kCount, Prominence::kSummary,
           is_marked ? first->steps.size() : 0),
      fact("steps.median_ns", "Median step", Unit::kNanoseconds, Prominence::kSummary,
           steps_ns.median),
      fact("steps.mean_ns", "Mean step", Unit::kNanoseconds, Prominence::kPage, steps_ns.mean()),
      fact("steps.max_ns", "Longest step", Unit::kNanoseconds, Prominence::kPage, steps_ns.max)};
}

}  // namespace

Section steps_section(const Diagnosis& diagnosis) {
  const auto marked = std::ranges::find_if(diagnosis.devices, [](const DeviceDiagnosis& device) {
    return device.is_judged && !device.steps.empty();
  });
  const DeviceDiagnosis* first = marked == diagnosis.devices.end() ? nullptr : &*marked;
  Section section{.key = "steps", .title = "Steps", .facts = step_facts(diagnosis, first)};

  Table table{.key = "steps.each",
              .title = "Each step",
              .columns = {{"device", "GPU"},
                          {"number", "Step", Unit::kCount},
                          {"name", "Range"},
                          {"start_ns", "Start", Unit::kNanoseconds},
                          {"duration_ns", "Duration", Unit::kNanoseconds}},
              .prominence = Prominence::kDetail};
  std::vector<std::string> parts = add_time_columns(table);
  table.columns.emplace_back("outside_span_ns", "Outside the GPU's span", Unit::kNanoseconds);
  parts.emplace_back("outside_span_ns");
  for (const DeviceDiagnosis& device : diagnosis.devices) {
    if (!device.is_judged) continue;
    const std::size_t listed =
        std::max(kMostListedSteps / diagnosis.devices.size(), kMostDrawnSteps);
    if (device.steps.size() > listed)
      table.note = fmt::format("The first {} of each GPU.",
                               with_thousands(static_cast<std::int64_t>(listed)));
    std::int64_t number = 0;
    for (const StepTime& step : device.steps | std::views::take(listed)) {
      std::vector<Value> row{device.label, ++number, step.name, step.span.start_ns - device.zero_ns,
                             step.span.duration_ns()};
      add_time_cells(row, step.time);
      row.emplace_back(step.span.duration_ns() - step.time.total_ns());
      table.rows.push_back(std::move(row));
    }
  }
  if (!table.note.empty()) section.unanswered.push_back("Not every step is listed. " + table.note);
  if (first != nullptr && first->steps.size() > 1) {
    section.charts.push_back({.kind = Chart::Kind::kStackedBars,
                              .title = "Each step on " + first->label,
                              .note = "A step lasts until the work that it launched is done.",
                              .table = table.key,
                              .x = "number",
                              .y = std::move(parts),
                              .y_label = "Time",
                              .wide = true,
                              .max_rows = std::min(first->steps.size(), kMostDrawnSteps)});
  } else if (first == nullptr && mean_time(diagnosis).total_ns() > 0) {
    section.unanswered.emplace_back(
        "No range marks the steps. Call the profiler's step(), put a range around each step, or "
        "name one with --step.");
  }
  section.tables.push_back(std::move(table));
  return section;
}

}  // namespace gputally::profile
