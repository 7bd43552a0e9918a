#include "meter/benchmark/verdict.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "meter/benchmark/conditions.hpp"

namespace gputally::meter {
namespace {

std::string figure(const Stability& value, double factor, std::string_view unit) {
  const std::string mean = readable_number(*value.mean * factor);
  if (!value.margin) return fmt::format("{} {}", mean, unit);
  return fmt::format("{} ± {} {}", mean, readable_number(*value.margin * factor), unit);
}

std::string figures(const BenchmarkResult& result, const StoppingRule& rule) {
  const bool is_long = result.s_per_call.mean >= 1;
  std::string text = figure(result.s_per_call, is_long ? 1 : 1000, is_long ? "s" : "ms");
  if (result.j_per_call.mean) text = figure(result.j_per_call, 1, "J") + " and " + text;
  text += " a call";
  if (result.s_per_call.margin) text += fmt::format(" ({:g}% confidence)", 100 * rule.confidence);
  return text;
}

Warning why_not_stable(const BenchmarkResult& result, const BenchmarkOptions& options) {
  const auto because = [&](const std::string& cause, std::string remedy) {
    return Warning{.id = "benchmark-not-stable",
                   .text = fmt::format("Not stable after {}: {}.",
                                       counted(std::ssize(result.trials), "trial"), cause),
                   .remedy = std::move(remedy)};
  };
  const bool is_energy = !result.j_per_call.is_stable;
  const Stability& value = is_energy ? result.j_per_call : result.s_per_call;
  const std::string_view what = is_energy ? "energy" : "time";
  if (value.mean.value_or(0) == 0)
    return because("no energy could be measured", "Run `gputally doctor` to see why.");
  if (value.trials < options.rule.min_trials) {
    return because(fmt::format("{} are needed, and the budget of {:g} s gave {} with energy",
                               options.rule.min_trials, options.budget_s, value.trials),
                   "Raise the budget, or shorten the trials or the cooldown.");
  }
  if (value.is_drifting) {
    return because(fmt::format("the {} still drifts from trial to trial", what),
                   "Lengthen the cooldown or the warm-up, and give each call the same work.");
  }
  return because(fmt::format("the {} is known to ±{}, not the {:g}% asked for", what,
                             readable_share(*value.margin / std::abs(*value.mean)),
                             100 * options.rule.tolerance),
                 "Lengthen the trials, raise the budget, or keep other work off the machine.");
}

bool is_simulated(const BenchmarkTrial& trial) {
  return std::ranges::count(trial.window.devices, Basis::kModelled, &DeviceEnergy::basis) > 0;
}

}  // namespace

void judge_trials(const BenchmarkOptions& options, BenchmarkResult& result) {
  std::vector<double> energies_j;
  std::vector<double> times_s;
  for (const BenchmarkTrial& trial : result.trials) {
    const Measurement& window = trial.window;
    times_s.push_back(window.elapsed_s / *window.units);
    if (const auto energy_j = window.energy_j(options.kind))
      energies_j.push_back(*energy_j / *window.units);
  }
  result.j_per_call = stability_of(energies_j, options.rule);
  result.s_per_call = stability_of(times_s, options.rule);
  result.is_stable = result.j_per_call.is_stable && result.s_per_call.is_stable;

  result.warnings = throttling_warnings(result.trials, options.expects_power_cap);
  std::string caveats;
  for (const Warning& warning : result.warnings) caveats += ' ' + warning.text;
  if (is_simulated(result.trials.front())) caveats += " The GPUs are simulated.";
  if (result.is_stable) {
    result.statement =
        fmt::format("Stable after {}: {}.{}", counted(std::ssize(result.trials), "trial"),
                    figures(result, options.rule), caveats);
  } else {
    const Warning why = why_not_stable(result, options);
    result.statement =
        fmt::format("{} So far, {}.{}", why.text, figures(result, options.rule), caveats);
    result.warnings.insert(result.warnings.begin(), why);
  }
}

}  // namespace gputally::meter
