#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <gputally/meter.hpp>
#include <gputally/stability.hpp>

namespace gputally {

struct BenchmarkOptions {
  /// Of the trials' windows.
  std::string name = "benchmark";
  /// Whose energy is judged.
  DeviceKind kind = DeviceKind::kGpu;
  /// Each trial rests, works unmeasured, and then works in a window, for about these times.
  double cooldown_s = 5;
  double warmup_s = 1;
  double trial_s = 5;
  /// No trial but the first begins unless it should end within this time from the start.
  double budget_s = 180;
  StoppingRule rule;
  /// The GPUs are meant to run against their power limit, so that is not worth a warning.
  bool expects_power_cap = false;
  /// Called many times a second while resting. It may throw to abandon the benchmark.
  std::function<void()> while_resting;
};

struct BenchmarkTrial {
  /// Its `units` are the calls.
  Measurement window;
  /// Of the hottest GPU.
  std::optional<double> temperature_before_c;
  std::optional<double> temperature_after_c;
  /// What held any GPU's clocks down: `power-cap`, `heat`, `hardware` or `clock-setting`. Missing
  /// if no GPU tells.
  std::optional<std::vector<std::string>> throttled_by;
};

struct BenchmarkResult {
  /// Both of the next two are.
  bool is_stable = false;
  Stability j_per_call;
  Stability s_per_call;
  std::vector<BenchmarkTrial> trials;
  std::vector<Warning> warnings;
  /// The figures in a sentence or two, which say so if they did not become stable.
  std::string statement;
};

/// Calls `work` in trials until its energy and time are stable or the budget is spent. Queued GPU
/// work is awaited with the meter's `synchronise`. Throws `Error` for an impossible option or if
/// the meter has no device of the kind, and passes on what `work` throws.
BenchmarkResult benchmark(const Meter& meter, const std::function<void()>& work,
                          const BenchmarkOptions& options = {});

}  // namespace gputally
