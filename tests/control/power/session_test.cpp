#include <array>
#include <barrier>
#include <stdexcept>
#include <thread>

#include <gmock/gmock.h>

#include "base/time.hpp"
#include "support/held_port.hpp"
#include "support/power_replay.hpp"
#include "support/scratch.hpp"

namespace gputally::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using ::testing::Le;

constexpr PowerObjective kEnergy{.goal = PowerGoal::kEnergy};
/// Over 40 steps, 2% of scatter and 1% of drift.
constexpr StepNoise kUsualNoise{.time = 0.126, .power = 0.05, .drift = 0.01};
constexpr StepNoise kLowNoise{.time = 0.02, .power = 0.01, .drift = 0.002};

PowerTable busy(double step_s = 0.25) { return modelled_table(100, 300, 280, step_s); }

auto has_only(const char* warning) { return ElementsAre(Field(&Warning::id, warning)); }

TEST(PowerSearch, EndsNearTheBestOnAnyGpuAtAnyPace) {
  for (const auto& [min_w, max_w, draw_w, step_s] :
       std::vector<std::array<double, 4>>{{100, 250, 230, 0.25},
                                          {100, 300, 280, 0.05},
                                          {100, 300, 280, 0.001},
                                          {100, 300, 280, 120},
                                          {200, 700, 680, 0.5},
                                          {200, 700, 350, 0.5},
                                          {200, 700, 150, 0.5}}) {
    SCOPED_TRACE(::testing::Message() << draw_w << " of " << max_w << " W, " << step_s << " s");
    const PowerTable table = modelled_table(min_w, max_w, draw_w, step_s);
    double mean_regret = 0;
    double mean_steps = 0;
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      ReplayedJob job({table, kUsualNoise, seed}, {});
      const PowerResult result = job.run_until_tuned();
      ASSERT_EQ(job.gpu.limit_w(), result.chosen_limit_w);
      mean_regret += regret(table, {}, job.gpu.limit_w()) / 20;
      mean_steps += static_cast<double>(result.search_steps) / 20;
    }
    EXPECT_LT(mean_regret, 0.01);
    // Zeus's sweep takes 50 steps for each limit.
    if (step_s >= 0.05) {
      EXPECT_LE(mean_steps, 25 * table.size());
    }
  }
}

TEST(PowerSearch, MeasuresTheTruthWithoutNoiseAndSparesTheSlowestLimit) {
  ReplayedJob job({busy(0.05), {}, 1}, {});
  const PowerResult result = job.run_until_tuned();
  ASSERT_GE(result.points.size(), 3);
  for (const PowerPoint& point : result.points) {
    const PowerPoint& truth = job.gpu.table.at(point.limit_w);
    EXPECT_NEAR(point.time_s / truth.time_s, 1, 1e-9);
    EXPECT_NEAR(point.energy_j / truth.energy_j, 1, 0.005);
    EXPECT_GT(point.limit_w, 100);
  }
  job.tuner.finish();
  EXPECT_EQ(job.gpu.limit_w(), 300);
}

TEST(PowerSearch, IntervalsHoldTheTruthEvenWhereTheWinnerIsOnlyLucky) {
  for (const double draw_w : {280, 90}) {
    for (const StepNoise noise : {kUsualNoise, StepNoise{.time = 0.05, .drift = 0.02}}) {
      const PowerTable table = modelled_table(100, 300, draw_w, 0.25);
      int savings = 0;
      int slowdowns = 0;
      for (std::uint64_t seed = 0; seed < 200; ++seed) {
        ReplayedJob job({table, noise, seed}, {.objective = kEnergy});
        const PowerEffect told = job.run_until_tuned().effect.value();
        const PowerEffect truth = power_effect(table.at(job.gpu.limit_w()), table.at(300));
        const auto holds = [](const Interval& interval, const Interval& true_one) {
          return std::abs(interval.value - true_one.value) <= interval.margin.value() ? 1 : 0;
        };
        savings += holds(told.energy_saving, truth.energy_saving);
        slowdowns += holds(told.slowdown, truth.slowdown);
      }
      EXPECT_GE(savings, 190) << draw_w << " W, drift " << noise.drift;
      EXPECT_GE(slowdowns, 190) << draw_w << " W, drift " << noise.drift;
    }
  }
}

TEST(PowerSearch, KeepsABoundOnSlowdownUnderNoise) {
  // 225 W is 9.1% slower, and 200 W 14.9%.
  const PowerObjective objective{.goal = PowerGoal::kSlowdown, .max_slowdown = 0.14};
  int too_slow = 0;
  int saving = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    ReplayedJob job({busy(), kUsualNoise, seed}, {.objective = objective});
    const double limit_w = job.run_until_tuned().chosen_limit_w.value();
    too_slow += job.gpu.table.at(limit_w).time_s > 0.25 * 1.14 ? 1 : 0;
    saving += limit_w <= 250 ? 1 : 0;
  }
  EXPECT_LE(too_slow, 10);
  EXPECT_GE(saving, 150);
}

TEST(PowerSearch, StaysUnderTheLimitThatItFoundUnlessAsked) {
  ReplayedGpu capped(busy(), kLowNoise, 1);
  capped.found_w = 200;
  const PowerObjective fastest{.goal = PowerGoal::kTime};
  ReplayedJob job(capped, {.objective = fastest});
  EXPECT_EQ(job.run_until_tuned().chosen_limit_w, 200);
  EXPECT_THAT(job.gpu.limits_set, Each(Le(200)));

  ReplayedJob asked(capped, {.objective = fastest, .max_limit_w = 250});
  EXPECT_EQ(asked.run_until_tuned().chosen_limit_w, 250);
  EXPECT_LT(asked.tuner.finish().effect.value().slowdown.value, -0.05);
  EXPECT_EQ(asked.gpu.limit_w(), 200);

  ReplayedJob held({busy(), kLowNoise, 1}, {.objective = fastest, .max_limit_w = 225});
  EXPECT_EQ(held.run_until_tuned().chosen_limit_w, 225);
}

TEST(PowerSearch, SaysWhenNoAllowedLimitKeepsTheBound) {
  const auto warnings_within = [](double max_slowdown) {
    ReplayedJob job({busy(), kLowNoise, 1},
                    {.objective = {.goal = PowerGoal::kSlowdown, .max_slowdown = max_slowdown},
                     .max_limit_w = 200});
    return job.run_until_tuned().warnings;
  };
  // 200 W is 14.9% slower.
  EXPECT_THAT(warnings_within(0.05), has_only("power-bound-not-kept"));
  EXPECT_THAT(warnings_within(0.2), IsEmpty());
}

void expect_true_times(const ReplayedJob& job, double tolerance) {
  const PowerResult result = job.tuner.result();
  EXPECT_EQ(result.state, PowerTunerState::kTuned);
  EXPECT_EQ(result.searches, 1);
  for (const PowerPoint& point : result.points)
    EXPECT_NEAR(point.time_s / job.gpu.table.at(point.limit_w).time_s, 1, tolerance);
}

TEST(PowerLoop, MeasuresAcrossShortEpochsAndLeavesOutWhatItIsToldOf) {
  for (const double step_s : {0.01, 0.5}) {
    ReplayedJob paused({busy(step_s), {}, 1}, {});
    ReplayedJob skipped({busy(step_s), {}, 1}, {});
    for (int epoch = 0; epoch < 1000; ++epoch) {
      paused.tuner.resume();
      paused.run(1);
      paused.tuner.pause();
      paused.gpu.work(0.1);

      skipped.run(5);
      skipped.gpu.work(0.1);
      skipped.tuner.skip();
    }
    expect_true_times(paused, 1e-9);
    expect_true_times(skipped, 1e-9);
  }
}

TEST(PowerLoop, EndsItsSearchThoughEveryLimitLapsesInAPause) {
  ReplayedJob job({busy(), {}, 1}, {});
  for (int epoch = 0; epoch < 1000; ++epoch) {
    job.tuner.resume();
    job.run(1);
    job.tuner.pause();
    job.gpu.spend(600, 60);
  }
  expect_true_times(job, 1e-9);
}

TEST(PowerLoop, SeesThroughCheckpointsThatItIsNotToldOf) {
  for (const double step_s : {0.05, 0.5}) {
    ReplayedJob job({busy(step_s), kLowNoise, 1}, {});
    for (int checkpoint = 0; checkpoint < 100; ++checkpoint) {
      job.run(37);
      job.gpu.spend(20 * step_s, 60);
    }
    expect_true_times(job, 0.03);
  }
}

TEST(PowerLoop, JudgesByTheUnitOfWork) {
  ReplayedJob job({busy(), {}, 1}, {});
  ReplayedJob counted({busy(), {}, 1}, {});
  double total = 500;
  for (int step = 0; step < 1000; ++step) {
    const double size = 1 + (step * step % 7);
    job.gpu.work(size);
    job.tuner.step(step == 20 ? std::nan("") : size);

    counted.gpu.work(size);
    total = step == 20 ? 0 : total + size;
    counted.tuner.progress(total);
    counted.tuner.progress(total);
  }
  expect_true_times(job, 1e-9);
  expect_true_times(counted, 1e-9);
}

TEST(PowerLoop, TunesAgainWhenTheWorkChangesAndOnlyThen) {
  for (const double step_s : {0.02, 2.0}) {
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      ReplayedJob job({busy(step_s), {.time = 0.3, .power = 0.05, .drift = 0.02}, seed},
                      {.objective = kEnergy});
      job.run(10'000);
      ASSERT_EQ(job.tuner.result().searches, 1);
      job.gpu.table = modelled_table(100, 300, 200, 2 * step_s);
      job.run(1500);
      EXPECT_EQ(job.tuner.result().searches, 2);
      EXPECT_NEAR(job.tuner.result().points.at(0).time_s / step_s, 2, 0.4);
    }
  }
}

TEST(PowerLoop, StartsOverWhenTheWorkChangesDuringASearch) {
  ReplayedJob job({busy(0.25), kLowNoise, 1}, {});
  job.run(30);
  job.gpu.table = busy(0.5);
  job.run(1000);
  expect_true_times(job, 0.03);
}

TEST(PowerLoop, GivesUpWithOneWarningAndPutsTheLimitBack) {
  const auto outcome = [](const std::function<void(ReplayedGpu&)>& spoil) {
    ReplayedGpu gpu(busy(), kLowNoise, 1);
    spoil(gpu);
    ReplayedJob job(gpu, {});
    job.run(1000);
    EXPECT_EQ(job.tuner.result().state, PowerTunerState::kOff);
    EXPECT_THAT(job.gpu.limits_set, Each(300));
    return job.tuner.finish().warnings;
  };
  EXPECT_THAT(outcome([](auto& gpu) { gpu.visible.clear(); }), has_only("power-no-gpu"));
  EXPECT_THAT(outcome([](auto& gpu) { gpu.visible[0].share = 0.5; }), has_only("power-gpu-shared"));
  EXPECT_THAT(outcome([](auto& gpu) { gpu.may_set = false; }), has_only("power-limit-not-set"));
  EXPECT_THAT(outcome([](auto& gpu) { gpu.answers = false; }), has_only("power-limit-not-set"));
  EXPECT_THAT(outcome([](auto& gpu) { gpu.tells_energy = false; }), has_only("power-no-energy"));
  EXPECT_THAT(outcome([](auto& gpu) { gpu.visible.push_back({.uuid = "GPU-1", .name = "Other"}); }),
              has_only("power-tuner-failed"));
}

/// Three ranks on threads. Ranks that met on different steps fail the test, or else hang it.
class PowerRanksTest : public ::testing::Test {
 protected:
  static constexpr int kRanks = 3;

  struct Outcome {
    PowerResult result;
    std::vector<double> limits_set;
    std::vector<int> meetings;
  };

  std::vector<Outcome> run(const std::function<void(int, ReplayedGpu&, PowerTunerOptions&)>& set_up,
                           const std::function<void(int, int, ReplayedJob&)>& after_step = {}) {
    std::vector<Outcome> outcomes(kRanks);
    std::vector<std::thread> threads;
    threads.reserve(kRanks);
    for (int rank = 0; rank < kRanks; ++rank) {
      threads.emplace_back([&, rank] {
        int step = 0;
        ReplayedGpu gpu(busy(), kLowNoise, rank);
        gpu.visible[0].uuid += std::to_string(rank);
        PowerTunerOptions options{.ranks = {.rank = rank, .size = kRanks}};
        options.ranks.sum = [&](std::span<double> values) {
          outcomes[rank].meetings.push_back(step);
          sum(rank, values);
        };
        set_up(rank, gpu, options);
        ReplayedJob job(gpu, options);
        for (; step < 400; ++step) {
          job.run(1);
          if (after_step) after_step(rank, step, job);
        }
        outcomes[rank].result = job.tuner.finish();
        outcomes[rank].limits_set = job.gpu.limits_set;
      });
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_THAT(outcomes, Each(Field(&Outcome::meetings, outcomes[0].meetings)));
    return outcomes;
  }

 private:
  void sum(int rank, std::span<double> values) {
    offered_.at(rank).assign(values.begin(), values.end());
    all_here_.arrive_and_wait();
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = offered_[0].at(i) + offered_[1].at(i) + offered_[2].at(i);
    all_here_.arrive_and_wait();
  }

  std::barrier<> all_here_{kRanks};
  std::array<std::vector<double>, kRanks> offered_;
};

TEST_F(PowerRanksTest, AgreeOnEveryLimitAndCountASharedGpuOnce) {
  const auto outcomes = run(
      [](int rank, ReplayedGpu& gpu, PowerTunerOptions& /*options*/) {
        if (rank == 2) gpu.visible[0].uuid = "GPU-01";
      },
      [](int rank, int step, ReplayedJob& job) {
        if (step % 9 != 0) return;
        // One saves a checkpoint, for which the others wait unawares.
        if (rank == 1) job.tuner.pause();
        job.gpu.spend(0.04, 60);
      });
  for (const auto& [result, limits_set, meetings] : outcomes) {
    ASSERT_EQ(result.state, PowerTunerState::kTuned);
    EXPECT_EQ(limits_set, outcomes[0].limits_set);
    EXPECT_EQ(result.gpus, 2);
    const PowerPoint& found = result.points.front();
    EXPECT_NEAR(found.energy_j / found.time_s, 2 * 280, 10);
    EXPECT_NEAR(found.time_s, 0.25 / kRanks, 0.003);
  }
}

TEST_F(PowerRanksTest, AllStartFromAProfileThatOnlyTheFirstHas) {
  const Scratch scratch;
  const auto with_profile = [&](int rank, auto& /*gpu*/, auto& options) {
    options.profile_path = scratch.path() + "/" + std::to_string(rank);
  };
  const double chosen_w = run(with_profile)[0].result.chosen_limit_w.value();
  EXPECT_FALSE(std::filesystem::exists(scratch.path() + "/1"));
  for (const Outcome& outcome : run(with_profile)) {
    EXPECT_TRUE(outcome.result.is_from_profile);
    EXPECT_THAT(outcome.limits_set, ElementsAre(chosen_w, 300));
  }
}

TEST_F(PowerRanksTest, NoneChangesAnythingIfOneMayNot) {
  const auto outcomes =
      run([](int rank, auto& gpu, auto& /*options*/) { gpu.may_set = rank != 1; });
  EXPECT_THAT(outcomes, Each(Field(&Outcome::limits_set, IsEmpty())));
  EXPECT_THAT(outcomes[0].result.warnings, has_only("power-other-rank"));
  EXPECT_THAT(outcomes[1].result.warnings, has_only("power-limit-not-set"));
}

TEST_F(PowerRanksTest, AllStopIfOneLosesItsReadings) {
  const auto outcomes = run(
      [](auto&&...) {},
      [](int rank, int step, ReplayedJob& job) { job.gpu.tells_energy = rank != 2 || step < 30; });
  for (const Outcome& outcome : outcomes) {
    EXPECT_EQ(outcome.result.state, PowerTunerState::kOff);
    EXPECT_EQ(outcome.limits_set.back(), 300);
  }
  EXPECT_THAT(outcomes[2].result.warnings, has_only("power-no-energy"));
}

TEST_F(PowerRanksTest, AllStopIfTheirObjectivesDiffer) {
  const auto outcomes =
      run([](int rank, auto& /*gpu*/, auto& options) { options.objective.eta = rank / 4.0; });
  for (const Outcome& outcome : outcomes)
    EXPECT_THAT(outcome.result.warnings, has_only("power-tuner-failed"));
}

TEST(PowerLoop, ASumThatThrowsIsNotCalledAgain) {
  int calls = 0;
  const auto sum = [&](std::span<double> /*values*/) {
    ++calls;
    throw std::runtime_error("the group is gone");
  };
  ReplayedJob job({busy(), {}, 1}, {.ranks = {.size = 2, .sum = sum}});
  job.run(100);
  EXPECT_EQ(calls, 1);
  EXPECT_THAT(job.tuner.result().warnings.at(0).text, ::testing::HasSubstr("the group is gone"));
}

constexpr double kReplayedFrom = 20'000 * kDay;

TEST(PowerChase, FollowsAReplayWithinTheBound) {
  std::vector<RateStep> hours;
  for (int hour = -72; hour < 240; ++hour) {
    hours.push_back({.begin_unix_s = kReplayedFrom + (hour * kHour),
                     .end_unix_s = kReplayedFrom + ((hour + 1) * kHour),
                     .per_kwh = (hour + 72) % 24 < 12 ? 100.0 : 600.0});
  }
  const ChaseOptions chase{
      .rates = Rates("test", hours), .replay_from_unix_s = kReplayedFrom, .replay_speed = 360};
  ReplayedJob job({busy(), kLowNoise, 1}, {.objective = {.max_slowdown = 0.1}, .chase = chase});
  job.run_until_tuned();
  const double began_s = job.gpu.now_s();
  job.run(5000);
  const double slowdown = ((job.gpu.now_s() - began_s) / (5000 * 0.25)) - 1;
  EXPECT_LT(slowdown, 0.1);
  EXPECT_GT(slowdown, 0.05);

  const PowerResult result = job.tuner.finish();
  EXPECT_THAT(result.warnings, IsEmpty());
  const ChaseReport& report = result.chase.value();
  EXPECT_NEAR(report.slowdown.value(), slowdown, 0.015);
  EXPECT_GT(report.charge_saving.value(), report.energy_saving.value() + 0.02);
  EXPECT_LT(report.forecast.error_per_kwh.value(), report.forecast.naive_error_per_kwh.value());
}

TEST(PowerChase, AsksAProviderOnlyInTheBackgroundAndOnceAtATime) {
  std::vector<std::function<void()>> never_run;
  ReplayedGpu gpu(busy(), kLowNoise, 1);
  gpu.held_tasks = &never_run;
  const HeldPort provider;
  const Rates rates(RateKind::kCarbon, "electricity-maps:DE",
                    {.token = "none", .url = "http://" + provider.shown()});
  ReplayedJob job(gpu, {.chase = ChaseOptions{.rates = rates}});
  job.run(1000);
  EXPECT_EQ(never_run.size(), 1);
  EXPECT_TRUE(rates.is_stale());
  // Without a rate it takes the least energy within 5%.
  EXPECT_THAT(job.tuner.result().chosen_limit_w.value(), ::testing::AnyOf(250, 275));
}

TEST(PowerChase, SaysWhenThereIsNoRate) {
  ReplayedJob job({busy(), kLowNoise, 1}, {.chase = ChaseOptions{.rates = Rates("test", {})}});
  EXPECT_THAT(job.run_until_tuned().warnings, has_only("power-rate-missing"));
}

}  // namespace
}  // namespace gputally::testing
