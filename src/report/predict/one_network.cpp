#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/predict/predict_parts.hpp"
#include "report/predict/wording.hpp"
#include "report/values.hpp"

namespace gputally::predict {
namespace {

std::string fit_sentence(const Trial& trial) {
  const double capacity_mib = trial.setup.gpu.memory_mib;
  const std::string peak =
      fmt::format("the peak is {} ({}), and {} GPU has {}", readable_memory(trial.memory().value),
                  readable_interval(Quantity::kMemory, trial.memory()),
                  trial.setup.gpus == 1 ? "the" : "each", readable_memory(capacity_mib));
  if (trial.surely_fits()) return fmt::format("It fits: {}.", peak);
  if (trial.verdict() == Verdict::kDoesNotFit) return fmt::format("It does not fit: {}.", peak);
  const bool is_likely = trial.probably_fits();
  std::string sentence =
      fmt::format("It may fit, and probably {}: {}.", is_likely ? "does" : "does not", peak);
  if (is_likely && trial.memory().value > capacity_mib) {
    sentence += fmt::format(" The allocator can give back {} of that.",
                            readable_memory(trial.memory().value - trial.needed_mib()));
  }
  return sentence;
}

std::string time_sentence(const Placement& job) {
  const Trial& trial = job.trial;
  const auto limit = static_cast<std::size_t>(trial.prediction.estimate.bottleneck);
  std::string sentence =
      fmt::format("{} {}, with the largest share in {}.",
                  trial.verdict() == Verdict::kDoesNotFit ? "Given the memory, a step would take"
                                                          : "A step takes",
                  readable_timing(trial.step().value), lower(time_terms(trial).at(limit).label));
  if (const auto& run = job.run) {
    sentence +=
        fmt::format(" The run's {} {} {} ({} to {}).", readable_number(run->steps),
                    run->steps == 1 ? "step takes" : "steps take", readable_duration(run->time_s),
                    readable_duration(run->low_s), readable_duration(run->high_s));
  }
  return sentence;
}

std::string smallest_sentence(const PredictEntry& entry, bool has_site_gpus) {
  const char* kind = has_site_gpus ? "of the site's GPUs" : "built-in GPU";
  const Placement* smallest = entry.smallest();
  if (smallest == nullptr)
    return fmt::format("{} {} is sure to hold it as it is.", has_site_gpus ? "None" : "No", kind);
  return fmt::format("The smallest {} that holds it is the {}.", kind, smallest->offer.gpu.name);
}

std::vector<Fact> headline_facts(const PredictEntry& entry) {
  const Trial& trial = entry.job->trial;
  std::vector<Fact> facts;
  const auto add = [&](const char* key, const char* label, Unit unit, Value value,
                       std::string note) {
    facts.push_back({.key = fmt::format("summary.{}", key),
                     .label = label,
                     .unit = unit,
                     .value = std::move(value),
                     .note = std::move(note),
                     .prominence = Prominence::kSummary});
  };
  const std::string by_memory =
      fmt::format("By the memory's interval ({})", readable_calibration(trial.memory()));
  const std::string by_step =
      fmt::format("From the step time ({})", readable_calibration(trial.step()));
  add("verdict", "Fits", Unit::kText, word_for(trial.verdict()), by_memory);
  add("largest_safe_batch", "Largest safe batch", Unit::kCount,
      entry.alternatives->largest_safe_batch, by_memory);
  if (const Maybe<> tokens = trial.tokens_per_step()) {
    add("tokens_per_s", "Tokens a second", Unit::kNumber, tokens / trial.step().value, by_step);
  } else {
    add("samples_per_s", "Samples a second", Unit::kNumber, trial.samples_per_s(), by_step);
  }
  add("mfu", "MFU", Unit::kFraction, mfu_of(trial), by_step);
  if (const auto& run = entry.job->run) {
    add("gpu_hours", "Whole run", Unit::kGpuHours, run->gpu_hours, by_step);
    add("energy_j", "Its energy", Unit::kJoules, run->energy_j,
        fmt::format("Of the GPUs alone ({})",
                    readable_calibration(trial.prediction[Quantity::kEnergy])));
  }
  return facts;
}

}  // namespace

std::vector<std::string> answer_for_one(const PredictEntry& entry, bool has_site_gpus) {
  return {fit_sentence(entry.job->trial) + " " + smallest_sentence(entry, has_site_gpus),
          time_sentence(*entry.job)};
}

Section figures_section(const PredictEntry& entry) {
  using enum Quantity;
  Table figures{
      .key = "summary.figures",
      .title = "Predicted",
      .note =
          "Memory is one GPU's peak, as nvidia-smi would show it. SMACT, SMOCC and "
          "DRAMA are DCGM's SM activity, SM occupancy and DRAM activity while the "
          "job is busy. Energy is that of all the GPUs in a step. A coverage is the "
          "share of held-out measurements that such intervals held.",
      .columns = {{"figure", "Figure"},
                  {"value", "Value"},
                  {"interval", "Interval"},
                  {"class", "Class"},
                  {"calibration", "Calibration"},
                  {"source", "Source"},
                  {"rests_on", "Rests on"}},
      .prominence = Prominence::kSummary,
      .summary_columns = {"figure", "value", "interval", "class", "calibration", "source"},
      .is_shown_whole = true};
  for (const Quantity quantity : {kMemory, kSmact, kSmocc, kDrama, kStepTime, kEnergy}) {
    const Figure& figure = entry.job->trial.prediction[quantity];
    figures.rows.push_back(
        {capitalised(label_of(quantity)), readable_figure(quantity, figure.value),
         readable_interval(quantity, figure), figure.level ? name_of(*figure.level) : "",
         readable_calibration(figure), figure.source, capitalised(figure.rests_on)});
  }
  return {.key = "figures",
          .title = "Figures",
          .facts = headline_facts(entry),
          .tables = {std::move(figures)}};
}

Section placements_section(const PredictEntry& entry, bool has_site_gpus) {
  Table table{.key = "placements",
              .title = "The same job on each GPU, the smallest first",
              .note = "Those that lack its precision are left out.",
              .columns = {{"gpu", "GPU"},
                          {"capacity_mib", "Its memory", Unit::kMebibytes},
                          {"verdict", "Fits"},
                          {"step_s", "Step", Unit::kTiming},
                          {"smact", "SMACT", Unit::kFraction},
                          {"energy_per_step_j", "Energy", Unit::kJoules},
                          {"step_calibration", "Step time is"},
                          {"sbatch", "Request"}},
              .prominence = has_site_gpus ? Prominence::kPage : Prominence::kDetail};
  for (const Placement& each : entry.alternatives->placements) {
    const Trial& trial = each.trial;
    const bool may_run = trial.verdict() != Verdict::kDoesNotFit;
    const auto if_it_runs = [&](Value value) { return may_run ? std::move(value) : Value(); };
    table.rows.push_back(
        {each.offer.gpu.name, each.offer.gpu.memory_mib, word_for(trial.verdict()),
         if_it_runs(trial.step().value), if_it_runs(trial.prediction[Quantity::kSmact].value),
         if_it_runs(trial.prediction[Quantity::kEnergy].value),
         if_it_runs(readable_calibration(trial.step())), if_it_runs(each.sbatch_line())});
  }
  return {.key = "gpus",
          .title = "Other GPUs",
          .lead = smallest_sentence(entry, has_site_gpus),
          .tables = {std::move(table)}};
}

}  // namespace gputally::predict
