#include <exception>
#include <utility>

#include <gputally/benchmark.hpp>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.hpp"
#include "bindings/choices.hpp"
#include "bindings/python_meter.hpp"
#include "bindings/record.hpp"

namespace gputally::bindings {
namespace {

using nb::literals::operator""_a;
using Work = nb::typed<nb::callable, nb::object()>;

void check_signals() {
  int status = 0;
  enter_interpreter([&] { status = PyErr_CheckSignals(); });
  if (status != 0) throw nb::python_error();
}

/// Has the GIL only while it is in Python, so other threads run during rests and reads.
BenchmarkResult run(const PythonMeter& owner, const Work& work, BenchmarkOptions options) {
  // `synchronise` may not throw, so an interrupt there is kept for the next call that may.
  std::exception_ptr interrupt;
  const auto in_python = [&](const auto& action) {
    if (interrupt) std::rethrow_exception(interrupt);
    with_gil(action);
  };
  MeterOptions waiting = owner.options();
  waiting.synchronise = [&] {
    try {
      in_python([&] { owner.before_edge(); });
    } catch (const nb::python_error&) {
      interrupt = std::current_exception();
    }
  };
  options.while_resting = [&] { in_python(check_signals); };
  const auto call_work = [&] {
    in_python([&] {
      call(work);
      check_signals();
    });
  };

  BenchmarkResult result =
      without_gil([&] { return benchmark(Meter(std::move(waiting)), call_work, options); });
  if (interrupt) std::rethrow_exception(interrupt);
  raise_warnings(result.warnings);
  return result;
}

void bind_results(nb::module_& module) {
  Record<Stability>(module, "Stability", "How far repeated measurements have settled.")
      .field("trials", &Stability::trials, "How many values the figures are of.")
      .field("mean", &Stability::mean)
      .field("margin", &Stability::margin,
             "The confidence interval is the mean, give or take this.")
      .field("is_drifting", &Stability::is_drifting)
      .field("is_stable", &Stability::is_stable);

  Record<BenchmarkTrial>(module, "BenchmarkTrial", "One rest, warm-up and window.")
      .field("window", &BenchmarkTrial::window, "Its units are the calls.")
      .field("temperature_before_c", &BenchmarkTrial::temperature_before_c, "Of the hottest GPU.")
      .field("temperature_after_c", &BenchmarkTrial::temperature_after_c)
      .field("throttled_by", &BenchmarkTrial::throttled_by, "None if no GPU tells.");

  Record<BenchmarkResult>(module, "BenchmarkResult", "The energy and time of one call.")
      .field("is_stable", &BenchmarkResult::is_stable, "Both the energy and the time are.")
      .field("j_per_call", &BenchmarkResult::j_per_call)
      .field("s_per_call", &BenchmarkResult::s_per_call)
      .field("trials", &BenchmarkResult::trials)
      .field("warnings", &BenchmarkResult::warnings)
      .field("statement", &BenchmarkResult::statement, "The figures in a sentence or two.");
}

}  // namespace

void bind_benchmark(nb::module_& module) {
  bind_results(module);
  const BenchmarkOptions defaults;
  const StoppingRule& rule = defaults.rule;

  module.def(
      "stability_of",
      [](const std::vector<double>& values, double tolerance, double confidence,
         std::size_t min_trials) {
        return stability_of(
            values, {.tolerance = tolerance, .confidence = confidence, .min_trials = min_trials});
      },
      "values"_a, nb::kw_only(), "tolerance"_a = rule.tolerance, "confidence"_a = rule.confidence,
      "min_trials"_a = rule.min_trials, "Judges values in the order in which they were measured.");

  module.def(
      "benchmark",
      [](const PythonMeter& meter, const Work& work, std::string name, std::string_view kind,
         double cooldown_s, double warmup_s, double trial_s, double budget_s, double tolerance,
         double confidence, std::size_t min_trials, bool expects_power_cap) {
        return run(
            meter, work,
            {.name = std::move(name),
             .kind = device_kind(kind),
             .cooldown_s = cooldown_s,
             .warmup_s = warmup_s,
             .trial_s = trial_s,
             .budget_s = budget_s,
             .rule = {.tolerance = tolerance, .confidence = confidence, .min_trials = min_trials},
             .expects_power_cap = expects_power_cap});
      },
      "meter"_a, "work"_a, nb::kw_only(), "name"_a = defaults.name, "kind"_a = "gpu",
      "cooldown_s"_a = defaults.cooldown_s, "warmup_s"_a = defaults.warmup_s,
      "trial_s"_a = defaults.trial_s, "budget_s"_a = defaults.budget_s,
      "tolerance"_a = rule.tolerance, "confidence"_a = rule.confidence,
      "min_trials"_a = rule.min_trials, "expects_power_cap"_a = defaults.expects_power_cap,
      "Calls `work` in trials until its energy and time are stable or the budget is spent.");
}

}  // namespace gputally::bindings
