#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <stdexcept>
#include <thread>

#include <gmock/gmock.h>
#include <gputally/benchmark.hpp>

#include "base/system.hpp"
#include "meter/sampler.hpp"

namespace gputally {
namespace {

using device::Reading;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr double kPowerW = 200;

struct Dials {
  std::atomic<double> temperature_c = 50;
  std::atomic<Throttle> throttle = 0;
  std::atomic<bool> is_lost = false;
};

class SteadyGpu final : public device::Device {
 public:
  explicit SteadyGpu(std::shared_ptr<Dials> dials) : Device({}), dials_(std::move(dials)) {}

  Reading read(Metric metric) override {
    if (dials_->is_lost) return Reading::failed(device::Fault::kLost);
    if (metric == Metric::kGpuTemperature) return {.value = dials_->temperature_c.load()};
    if (metric == Metric::kPower) return {.value = kPowerW};
    return Reading::failed(device::Fault::kUnsupported);
  }
  Reading read_energy_j() override { return Reading::failed(device::Fault::kUnsupported); }
  std::optional<Throttle> read_throttle() override {
    return dials_->is_lost ? std::nullopt : std::optional(dials_->throttle.load());
  }

 private:
  std::shared_ptr<Dials> dials_;
};

void sleep_for_s(double time_s) {
  std::this_thread::sleep_for(std::chrono::duration<double>(time_s));
}

class Benchmark : public testing::Test {
 protected:
  [[nodiscard]] Meter meter(const MeterOptions& meter_options = {}) const {
    device::Found found;
    found.devices.push_back(std::make_unique<SteadyGpu>(dials));
    return {std::make_shared<meter::Sampler>(std::move(found), meter_options), meter_options};
  }

  std::shared_ptr<Dials> dials = std::make_shared<Dials>();
  std::function<void()> work = [] { sleep_for_s(0.005); };
  /// Loose enough for a loaded machine.
  BenchmarkOptions options{.cooldown_s = 0,
                           .warmup_s = 0.01,
                           .trial_s = 0.05,
                           .budget_s = 60,
                           .rule = {.tolerance = 0.9, .min_trials = 3}};
};

TEST_F(Benchmark, StopsOnceStableAndGivesEnergyPerCall) {
  const BenchmarkResult result = benchmark(meter(), work, options);
  ASSERT_TRUE(result.is_stable);
  EXPECT_GE(*result.s_per_call.mean, 0.005);
  EXPECT_NEAR(*result.j_per_call.mean / *result.s_per_call.mean, kPowerW, 0.1);
  EXPECT_THAT(result.statement, testing::MatchesRegex("Stable after [0-9]+ trials: .* ± .* J and "
                                                      ".* ± .* ms a call \\(95% confidence\\)\\."));
  EXPECT_THAT(result.warnings, IsEmpty());
  EXPECT_THAT(*result.trials.front().throttled_by, IsEmpty());
}

TEST_F(Benchmark, SaysSoWhenTheBudgetRunsOut) {
  options.budget_s = 0;
  const BenchmarkResult result = benchmark(meter(), work, options);
  EXPECT_FALSE(result.is_stable);
  EXPECT_EQ(result.trials.size(), 1);
  EXPECT_THAT(result.statement, StartsWith("Not stable after 1 trial: 3 are needed"));
  EXPECT_THAT(result.warnings, ElementsAre(Field(&Warning::id, "benchmark-not-stable")));
}

TEST_F(Benchmark, CountsOnlyTheCallsInTheWindowAndWaitsForQueuedWork) {
  int queued = 0;
  int last_awaited = 0;
  std::vector<double> calls_in_windows;
  const auto drain = [&] {
    sleep_for_s(0.002 * queued);
    last_awaited = std::exchange(queued, 0);
  };
  const auto note = [&](const Window&) { calls_in_windows.push_back(last_awaited); };
  const BenchmarkResult result =
      benchmark(meter({.synchronise = drain, .on_window_end = note}), [&] { ++queued; }, options);
  ASSERT_EQ(calls_in_windows.size(), result.trials.size());
  for (std::size_t trial = 0; trial < result.trials.size(); ++trial) {
    EXPECT_EQ(result.trials[trial].window.units, calls_in_windows[trial]);
    EXPECT_LE(calls_in_windows[trial], 25);
  }
  EXPECT_GE(*result.s_per_call.mean, 0.002);
}

TEST_F(Benchmark, RestsBetweenTrialsAndReadsTheTemperatureAroundEach) {
  options.cooldown_s = 0.15;
  options.warmup_s = 0;
  options.while_resting = [this] { dials->temperature_c = 40; };
  const auto heat = [this] {
    work();
    dials->temperature_c = 70;
  };
  double free_since_s = 0;
  for (const BenchmarkTrial& trial : benchmark(meter(), heat, options).trials) {
    EXPECT_EQ(trial.temperature_before_c, 40);
    EXPECT_EQ(trial.temperature_after_c, 70);
    EXPECT_GE(trial.window.begin_unix_s - free_since_s, 0.149);
    free_since_s = trial.window.begin_unix_s + trial.window.elapsed_s;
  }
}

TEST_F(Benchmark, BeginsTrialsAllOverTheTick) {
  options.warmup_s = 0;
  options.rule.min_trials = 16;
  // Such a trial would otherwise always end, and the next begin, at one phase.
  const auto until_next_tick = [] { sleep_for_s(0.1 - std::fmod(unix_now_s(), 0.1)); };
  std::vector<double> phases_s;
  options.trial_s = 0.001;
  for (const BenchmarkTrial& trial : benchmark(meter(), until_next_tick, options).trials)
    phases_s.push_back(std::fmod(trial.window.begin_unix_s, 0.1));
  EXPECT_GE(std::ranges::count_if(phases_s, [](double phase_s) { return phase_s > 0.05; }), 3);
  EXPECT_GE(std::ranges::count_if(phases_s, [](double phase_s) { return phase_s < 0.05; }), 3);
}

TEST_F(Benchmark, WarnsOfThrottlingThatNobodyAskedFor) {
  options.budget_s = 0;
  dials->throttle = kThrottledByPowerCap | kThrottledByHeat | kThrottledByClockSetting;
  const BenchmarkResult result = benchmark(meter(), work, options);
  EXPECT_THAT(*result.trials.front().throttled_by,
              ElementsAre("power-cap", "heat", "clock-setting"));
  EXPECT_THAT(result.statement, HasSubstr("held back by heat in 1 of 1 trial."));
  EXPECT_THAT(result.statement, HasSubstr("power limit"));

  options.expects_power_cap = true;
  EXPECT_THAT(benchmark(meter(), work, options).warnings,
              ElementsAre(Field(&Warning::id, "benchmark-not-stable"),
                          Field(&Warning::id, "throttled-by-heat")));
}

TEST_F(Benchmark, ALostGpuGivesNoEnergyRatherThanZero) {
  options.budget_s = 0;
  dials->is_lost = true;
  const BenchmarkResult result = benchmark(meter(), work, options);
  EXPECT_EQ(result.j_per_call.mean, std::nullopt);
  EXPECT_EQ(result.trials.front().temperature_before_c, std::nullopt);
  EXPECT_EQ(result.trials.front().throttled_by, std::nullopt);
  EXPECT_THAT(result.statement, HasSubstr("no energy could be measured"));
}

TEST_F(Benchmark, PassesOnWhatTheWorkThrowsAndRefusesWhatIsImpossible) {
  EXPECT_THROW(benchmark(meter(), [] { throw std::domain_error(""); }, options), std::domain_error);
  EXPECT_THROW(benchmark(meter(), work, {.kind = DeviceKind::kCpu}), Error);
  EXPECT_THROW(benchmark(meter(), work, {.trial_s = 0}), Error);
  EXPECT_THROW(benchmark(meter(), work, {.cooldown_s = NAN}), Error);
}

}  // namespace
}  // namespace gputally
