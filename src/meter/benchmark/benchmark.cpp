#include <algorithm>
#include <chrono>
#include <cmath>
#include <numbers>
#include <thread>

#include <fmt/format.h>
#include <gputally/benchmark.hpp>

#include "base/system.hpp"
#include "meter/benchmark/conditions.hpp"
#include "meter/benchmark/verdict.hpp"

namespace gputally {
namespace {

constexpr double kUsualTickS = 0.1;
constexpr double kLongestNapS = 0.05;
/// Calls that take so long have tails of their own, beside which a tick is nothing.
constexpr double kLongestLeadOutS = 1;
constexpr double kLeadOutStepS = 0.02;
constexpr double kMostSeconds = 1e7;
constexpr std::size_t kMostTrials = 1000;

void check(const Meter& meter, const BenchmarkOptions& options) {
  const auto check_time = [](std::string_view name, double time_s, double least_s) {
    if (time_s >= least_s && time_s <= kMostSeconds) return;
    throw Error(fmt::format("{} cannot be {}", name, time_s),
                fmt::format("Give seconds from {} to {:.0f}.", least_s, kMostSeconds));
  };
  check_time("cooldown_s", options.cooldown_s, 0);
  check_time("warmup_s", options.warmup_s, 0);
  check_time("trial_s", options.trial_s, 0.001);
  check_time("budget_s", options.budget_s, 0);
  stability_of({}, options.rule);
  if (std::ranges::count(meter.devices(), options.kind, &DeviceInfo::kind) > 0) return;
  throw Error(fmt::format("the meter has no {} to measure", name_of(options.kind)),
              "Run `gputally doctor` to see why, or set GPUTALLY_SIMULATE=1 to try it without.");
}

std::int64_t calls_in(double time_s, double call_s) {
  return std::llround(std::ceil(time_s / std::max(call_s, 1e-9)));
}

class Trials {
 public:
  Trials(const Meter& meter, const std::function<void()>& work, const BenchmarkOptions& options)
      : meter_(meter), work_(work), options_(options) {}

  /// The first call may compile or allocate, so it is left out of the estimate of a call's time.
  void prepare() {
    work_();
    call_s_ = work_for(std::max(options_.warmup_s, options_.trial_s / 10));
  }

  BenchmarkTrial run(std::size_t number) {
    rest_until(in_phase(monotonic_s() + options_.cooldown_s, number));
    if (options_.warmup_s > 0) work_for(options_.warmup_s);

    meter::Conditions conditions(meter_.sampler());
    const std::int64_t calls = calls_in(options_.trial_s, call_s_);
    const Window window = meter_.start(options_.name);
    repeat(calls);
    window.add_units(static_cast<double>(calls));
    window.end();
    call_s_ = window.elapsed_s() / static_cast<double>(calls);

    // The tick that holds the window's end would be diluted by idle time if the work stopped here.
    const double until_s = monotonic_s() + kLongestLeadOutS;
    while (!window.is_ready() && monotonic_s() + call_s_ < until_s) work_for(kLeadOutStepS);
    BenchmarkTrial trial;
    conditions.describe(trial);
    trial.window = window.read();
    return trial;
  }

 private:
  /// Some sensors look at only a part of each tick, and periodic work can keep step with that. So
  /// trials begin at phases that the golden ratio spreads evenly, however many there turn out to
  /// be.
  [[nodiscard]] double in_phase(double earliest_s, std::size_t number) const {
    double tick_s = kUsualTickS;
    for (std::size_t place = 0; place < meter_.devices().size(); ++place) {
      const Maybe<> period_s = meter_.sampler().status(place).counter_period_s;
      if (period_s > tick_s) tick_s = *period_s;
    }
    const double ticks =
        (static_cast<double>(number) * std::numbers::phi) - ((earliest_s - origin_s_) / tick_s);
    return earliest_s + ((ticks - std::floor(ticks)) * tick_s);
  }

  void rest_until(double until_s) const {
    while (monotonic_s() < until_s) {
      if (options_.while_resting) options_.while_resting();
      std::this_thread::sleep_for(
          std::chrono::duration<double>(std::min(until_s - monotonic_s(), kLongestNapS)));
    }
  }

  /// Calls may only queue work, so they are counted out in growing batches and not run against the
  /// clock. Returns the time of a call.
  double work_for(double time_s) const {  // NOLINT(modernize-use-nodiscard): run for the work
    const double began_s = wait_for_gpus();
    std::int64_t done = 0;
    for (std::int64_t batch = 1;;) {
      repeat(batch);
      done += batch;
      const double spent_s = wait_for_gpus() - began_s;
      const double call_s = spent_s / static_cast<double>(done);
      if (spent_s >= time_s) return call_s;
      batch = std::min(3 * done, calls_in(time_s - spent_s, call_s));
    }
  }

  /// A window's beginning does. Returns the time.
  [[nodiscard]] double wait_for_gpus() const {
    meter_.start({}).cancel();
    return monotonic_s();
  }

  void repeat(std::int64_t calls) const {
    for (std::int64_t call = 0; call < calls; ++call) work_();
  }

  const Meter& meter_;
  const std::function<void()>& work_;
  const BenchmarkOptions& options_;
  double origin_s_ = monotonic_s();
  double call_s_ = 0;
};

}  // namespace

BenchmarkResult benchmark(const Meter& meter, const std::function<void()>& work,
                          const BenchmarkOptions& options) {
  check(meter, options);
  const double deadline_s = monotonic_s() + options.budget_s;
  Trials trials(meter, work, options);
  trials.prepare();

  BenchmarkResult result;
  const double began_s = monotonic_s();
  while (true) {
    result.trials.push_back(trials.run(result.trials.size()));
    meter::judge_trials(options, result);
    const double each_s = (monotonic_s() - began_s) / static_cast<double>(result.trials.size());
    if (result.is_stable || monotonic_s() + each_s > deadline_s ||
        result.trials.size() == kMostTrials)
      return result;
  }
}

}  // namespace gputally
