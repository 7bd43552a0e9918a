#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/cluster/telemetry/papers/parts.hpp"
#include "report/cluster/withholding.hpp"

namespace gputally::papers {
namespace {

Line line_of(std::string key, std::string label, const Scatter& scatter) {
  return {.key = std::move(key), .label = std::move(label), .shares = scatter.curve.shares()};
}

Curves variation_curves(std::string_view key, std::string title, std::string note,
                        const Curve& points, std::vector<Line> lines) {
  return {.key = fmt::format("job_use.curves.{}", key),
          .title = std::move(title),
          .note = std::move(note),
          .x = {"up_to_variation", "Standard deviation over mean", Unit::kFraction},
          .counted = "jobs",
          .points = points,
          .lines = std::move(lines)};
}

std::string why_no_phases(Method method) {
  return fmt::format("Phases need {} samples of a job's utilisation. A whole-job mean has none.",
                     fewest_readings(method));
}

void add_phase_facts(Section& section, const Rhythm& rhythm, Method method) {
  section.facts.push_back(
      {.key = "job_use.phases.gpu_attempts",
       .label = "Jobs with enough samples",
       .unit = Unit::kCount,
       .value = rhythm.active_share.count,
       .prominence = rhythm.active_share.count > 0 ? Prominence::kDetail : Prominence::kData});
  const auto add = [&](std::string_view key, std::string label, Unit unit, const Scatter& scatter) {
    section.facts.push_back(
        known_or({.key = fmt::format("job_use.phases.{}", key),
                  .label = std::move(label),
                  .unit = unit,
                  .value = scatter.median,
                  .note = fmt::format("The median of {}.", counted(scatter.count, "job")),
                  .prominence = Prominence::kDetail},
                 rhythm.active_share.count > 0 ? "No job has enough phases, or samples of this."
                                               : why_no_phases(method)));
  };
  const auto& [util, bandwidth, memory] = rhythm.variation_when_active;
  using enum Unit;
  add("median_active_share", "Time active", kFraction, rhythm.active_share);
  add("median_active_s", "Mean active phase", kSeconds, rhythm.active_phase_s);
  add("median_idle_s", "Mean idle phase", kSeconds, rhythm.idle_phase_s);
  add("median_active_variation", "Variation of active phases", kFraction,
      rhythm.active_phase_variation);
  add("median_idle_variation", "Variation of idle phases", kFraction, rhythm.idle_phase_variation);
  add("median_util_variation", "Variation of utilisation", kFraction, util);
  add("median_bandwidth_variation", "Variation of bandwidth", kFraction, bandwidth);
  add("median_memory_variation", "Variation of memory", kFraction, memory);
}

void add_phase_curves(Section& section, const Rhythm& rhythm, Method method) {
  add_curves(section,
             {.key = "job_use.curves.active",
              .title = "How much of their time jobs were active",
              .x = {"up_to_share", "Time active", Unit::kFraction},
              .counted = "jobs",
              .points = rhythm.active_share.curve,
              .lines = {line_of("share", "Share of jobs at or below", rhythm.active_share)}});
  std::string note = "At 0, all of a GPU's phases are as long as each other.";
  if (method == Method::kAsPublished) {
    note +=
        " The study mixes a job's GPUs into one series. That cannot be repeated here, so each "
        "phase stays with its GPU.";
  }
  add_curves(section,
             variation_curves("phase_variation", "How regular their phases were", note,
                              rhythm.active_phase_variation.curve,
                              {line_of("active_share", "Active", rhythm.active_phase_variation),
                               line_of("idle_share", "Idle", rhythm.idle_phase_variation)}));
  const auto& [util, bandwidth, memory] = rhythm.variation_when_active;
  add_curves(section, variation_curves("variation_when_active", "How steady they were while active",
                                       "At 0, every active sample reads the same.", util.curve,
                                       {line_of("util_share", "Utilisation", util),
                                        line_of("bandwidth_share", "Memory bandwidth", bandwidth),
                                        line_of("memory_share", "Memory used", memory)}));
}

void add_imbalance(Section& section, const Imbalance& imbalance) {
  const auto add = [&](std::string_view key, std::string label, Unit unit, Value value) {
    section.facts.push_back(known_or(
        {.key = fmt::format("job_use.imbalance.{}", key),
         .label = std::move(label),
         .unit = unit,
         .value = std::move(value),
         .prominence = imbalance.variation.count > 0 ? Prominence::kDetail : Prominence::kData},
        "No job has figures for several working GPUs."));
  };
  using enum Unit;
  add("gpu_attempts", "Working jobs with several GPUs", kCount, imbalance.variation.count);
  add("half_idle_share", "Of those, with half or more idle", kFraction, imbalance.half_idle_share);
  add("median_variation", "Median imbalance", kFraction, imbalance.variation.median);
  add("median_working_variation", "The same without idle GPUs", kFraction,
      imbalance.working_variation.median);
  add_curves(section, variation_curves("imbalance", "Imbalance across a job's GPUs",
                                       "At 0, all of a job's GPUs have the same mean utilisation.",
                                       imbalance.variation.curve,
                                       {line_of("all_share", "All its GPUs", imbalance.variation),
                                        line_of("working_share", "Without idle ones",
                                                imbalance.working_variation)}));
}

std::string lead_of(const Rhythm& rhythm, const Imbalance& imbalance) {
  std::string lead;
  if (rhythm.active_share.median) {
    lead = fmt::format("The median job's GPUs showed some activity in {} of the time observed. ",
                       readable_share(rhythm.active_share.median));
  }
  if (imbalance.half_idle_share) {
    lead += fmt::format("Of the working jobs with several GPUs, {} left half of them or more idle.",
                        readable_share(imbalance.half_idle_share));
  }
  return std::string(trim(lead));
}

}  // namespace

Section rhythm_section(const Rhythm& rhythm, const Imbalance& imbalance, Method method) {
  Section section{
      .key = "job-rhythm", .title = "How evenly jobs worked", .lead = lead_of(rhythm, imbalance)};
  add_phase_facts(section, rhythm, method);
  add_phase_curves(section, rhythm, method);
  add_imbalance(section, imbalance);
  if (rhythm.active_share.count == 0) section.unanswered.push_back(why_no_phases(method));
  return section;
}

}  // namespace gputally::papers
