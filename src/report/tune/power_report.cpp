#include "report/tune/power_report.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/tune/power_sections.hpp"

namespace gputally {
namespace {

using enum Unit;

constexpr std::size_t kPowerSubtitleBytes = 160;

std::string with_margin(const Interval& interval) {
  const std::string value = readable_share(std::abs(interval.value));
  return interval.margin ? fmt::format("{} ± {}", value, readable_share(*interval.margin)) : value;
}

/// `takes 3.0% ± 0.4% more time`.
std::string time_phrase(const Interval& slowdown) {
  return fmt::format("takes {} {} time", with_margin(slowdown),
                     slowdown.value < 0 ? "less" : "more");
}

/// A search goes by curves through all its limits, and so may choose one that looks no better.
bool is_gain_unseen(const PowerStudy& study) {
  const PowerPoint* chosen = study.point_at(study.chosen_limit_w);
  const PowerPoint* baseline = study.point_at(study.baseline_limit_w);
  if (!study.run || chosen == nullptr || baseline == nullptr || chosen == baseline) return false;
  return power_cost(study.objective, *chosen, study.full_power_w) >=
         power_cost(study.objective, *baseline, study.full_power_w);
}

std::string why_no_choice(const PowerStudy& study) {
  if (study.run && study.run->state == "off") return "The job ran untuned; a warning says why.";
  if (!study.run || study.run->steps == 0) return "No step was counted, so nothing was tuned.";
  if (study.run->searches > 0)
    return "The work changed after a limit was chosen, and the job ended in the next search.";
  return fmt::format("The job ended before a limit was chosen, after {}.",
                     counted(study.run->steps, "counted step"));
}

std::vector<std::string> chase_answer(const PowerStudy& study, const Section& section) {
  const ChaseReport& report = *study.chase;
  if (!report.charge_saving || !report.slowdown) return {section.lead};
  return {fmt::format("{} {} {} {} {}, and {}.", section.title, study.run ? "gives" : "would give",
                      readable_share(std::abs(*report.charge_saving)),
                      *report.charge_saving < 0 ? "more" : "less",
                      study.rate_kind == RateKind::kCarbon ? "carbon" : "cost",
                      time_phrase({.value = *report.slowdown})),
          section.lead};
}

std::vector<std::string> choice_answer(const PowerStudy& study) {
  if (!study.chosen_limit_w) return {why_no_choice(study)};
  std::vector<std::string> answer = {power_verdict(study)};
  if (!study.effect || study.chosen_limit_w == study.baseline_limit_w) return answer;
  const Interval& saving = study.effect->energy_saving;
  if (!saving.margin) {
    answer.emplace_back("The measurements carry no errors, so a small difference may be noise.");
  } else if (std::abs(saving.value) <= *saving.margin) {
    answer.emplace_back("That difference in energy is within the noise.");
  }
  if (is_gain_unseen(study)) {
    answer.emplace_back(
        "Its own figures show no gain. A search chooses by the trend over the limits that it may "
        "use, which noise moves less.");
  }
  if (study.run && study.run->is_from_profile)
    answer.emplace_back("The figures are those of the saved profile.");
  return answer;
}

void add_interval_facts(Section& section, const PowerStudy& study, const std::string& key,
                        const std::string& label, Interval PowerEffect::* part) {
  const Interval* interval = study.effect ? &(*study.effect.*part) : nullptr;
  const bool is_known = interval != nullptr;
  const std::string absence =
      study.chosen_limit_w ? "The limit that was found was not measured." : why_no_choice(study);
  section.facts.push_back(
      {.key = key,
       .label = label,
       .unit = kFraction,
       .value = is_known ? Value(interval->value) : Value(),
       .note = is_known ? fmt::format("For the same work, against {:g} W.", *study.baseline_limit_w)
                        : absence,
       .prominence = is_known && !study.chase ? Prominence::kSummary : Prominence::kData});
  section.facts.push_back({.key = key + "_margin",
                           .unit = kFraction,
                           .value = is_known ? Value(interval->margin) : Value(),
                           .note = is_known ? "The measurements carry no errors." : absence,
                           .prominence = Prominence::kData});
}

Section choice_section(const PowerStudy& study) {
  const PowerObjective& objective = study.objective;
  const auto datum = [](const char* key, Unit unit, Value value, const char* absence = "") {
    return Fact{.key = key,
                .unit = unit,
                .value = std::move(value),
                .note = absence,
                .prominence = Prominence::kData};
  };
  const bool is_headline = study.chosen_limit_w && !study.chase;
  Section section{
      .key = "choice",
      .title = "The choice",
      .lead = fmt::format("The aim is {}.", power_sections::aim_of(objective)),
      .facts = {datum("objective", kText, name_of(objective.goal)),
                datum("eta", kNumber, objective.eta),
                datum("max_slowdown", kFraction, objective.max_slowdown),
                datum("gpu_model", kText, Value::unless_empty(to_clean_utf8(study.gpu_model)),
                      "Nothing tells it."),
                datum("gpus", kCount, study.gpus, "Nothing tells it."),
                datum("workload", kText, Value::unless_empty(to_clean_utf8(study.workload)),
                      "Nothing tells it."),
                datum("unit", kText, study.unit_name),
                {.key = "chosen_limit_w",
                 .label = "Power limit",
                 .unit = kWatts,
                 .value = study.chosen_limit_w,
                 .note = study.chosen_limit_w ? "For each GPU." : why_no_choice(study),
                 .prominence = is_headline ? Prominence::kSummary : Prominence::kData},
                {.key = "baseline_limit_w",
                 .label = "In place of",
                 .unit = kWatts,
                 .value = study.baseline_limit_w,
                 .note = study.baseline_limit_w ? "" : "No GPU told its limit.",
                 .prominence = is_headline ? Prominence::kSummary : Prominence::kData}}};
  add_interval_facts(section, study, "energy_saving", "Energy saved", &PowerEffect::energy_saving);
  add_interval_facts(section, study, "slowdown", "Slowdown", &PowerEffect::slowdown);
  if (const auto& run = study.run) {
    section.facts.insert(
        section.facts.end(),
        {datum("state", kText, run->state),
         datum("exit_code", kCount, run->exit_code),
         datum("is_from_profile", kText, run->is_from_profile),
         {.key = "steps", .label = "Steps counted", .unit = kCount, .value = run->steps},
         {.key = "search_steps",
          .label = "In searches",
          .unit = kCount,
          .value = run->search_steps},
         {.key = "searches", .label = "Searches", .unit = kCount, .value = run->searches}});
  }
  return section;
}

std::vector<Finding> lines_to_paste(const PowerStudy& study) {
  const double limit_w = *study.chosen_limit_w;
  return {
      {.id = "lease-power-limit",
       .title = fmt::format("Hold the job's GPUs at {:g} W", limit_w),
       .evidence = power_verdict(study),
       .next_step = "Begin the program with this. The previous limit returns when it ends.",
       .command = fmt::format(
           "import gputally; lease = gputally.GpuLease(); lease.set_power_limit_w({:g})", limit_w)},
      {.id = "set-power-limit",
       .title = "Or set it by hand, on a machine of your own",
       .evidence = "It then holds for every later job too.",
       .next_step = "This sets NVIDIA GPU 0, and nothing sets it back.",
       .command = fmt::format("sudo nvidia-smi -i 0 -pl {:g}", limit_w)}};
}

std::string power_subtitle(const PowerStudy& study) {
  std::vector<std::string> words;
  if (study.run)
    std::ranges::transform(study.run->command, std::back_inserter(words), shell_quoted);
  std::string subtitle = excerpt(study.run ? fmt::to_string(fmt::join(words, " ")) : study.source,
                                 kPowerSubtitleBytes);
  if (!study.gpu_model.empty())
    subtitle += fmt::format(", on {} × {}", study.gpus.value_or(1), excerpt(study.gpu_model));
  return subtitle;
}

}  // namespace

const PowerPoint* PowerStudy::point_at(Maybe<> limit_w) const {
  const auto found = std::ranges::find_if(
      points, [limit_w](const PowerPoint& point) { return limit_w == point.limit_w; });
  return found == points.end() ? nullptr : &*found;
}

PowerPoint PowerStudy::choice_for(const PowerObjective& aim) const {
  if (aim.goal != PowerGoal::kSlowdown) return choose_power_limit(aim, points, 1, full_power_w);
  std::vector<PowerPoint> higher;
  std::vector<PowerPoint> others;
  for (const PowerPoint& point : points)
    (point.limit_w > baseline_limit_w ? higher : others).push_back(point);
  // A higher limit is no slower, and so is within any bound.
  higher.insert(higher.begin(), choose_power_limit(aim, others));
  return choose_power_limit({.goal = PowerGoal::kEnergy}, higher);
}

std::string power_verdict(const PowerStudy& study) {
  const bool breaks_bound = study.objective.goal == PowerGoal::kSlowdown && study.effect &&
                            study.chosen_limit_w < study.baseline_limit_w && study.run &&
                            study.effect->slowdown.value > study.objective.max_slowdown;
  const char* gives = is_gain_unseen(study) ? "is expected to give " : "gives ";
  const std::string choice =
      fmt::format("{:g} W {}", *study.chosen_limit_w,
                  breaks_bound ? "is over the bound on slowdown, but no higher limit was allowed"
                               : gives + power_sections::aim_of(study.objective));
  if (study.chosen_limit_w == study.baseline_limit_w) return choice + ", so nothing need change.";
  if (!study.effect) return choice + ".";
  const Interval& saving = study.effect->energy_saving;
  return fmt::format("{}. Against {:g} W it uses {} {} GPU energy, and {}.", choice,
                     *study.baseline_limit_w, with_margin(saving),
                     saving.value < 0 ? "more" : "less", time_phrase(study.effect->slowdown));
}

Document power_report(const PowerStudy& study) {
  Document document{.title = study.run ? "Tuning the power limit" : "The best power limit",
                    .subtitle = power_subtitle(study),
                    .simulated = study.is_simulated,
                    .answer = choice_answer(study),
                    .sections = {choice_section(study)},
                    .notices = study.notices,
                    .hint = study.points.size() < 2 ? "" : "--html FILE draws the cost by limit.",
                    .caveats_title = "What may change the figures",
                    .zone = study.zone};
  if (study.chase) {
    document.sections.push_back(power_sections::chase(study));
    document.answer = chase_answer(study, document.sections.back());
  } else if (!study.run) {
    document.sections.push_back(power_sections::objectives(study));
    if (study.chosen_limit_w != study.baseline_limit_w) document.findings = lines_to_paste(study);
  }
  document.sections.push_back(power_sections::limits(study));
  return document;
}

}  // namespace gputally
