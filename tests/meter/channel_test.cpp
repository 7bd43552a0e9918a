// How well a channel follows sensors that work.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/channel_rig.hpp"

namespace gputally::meter {
namespace {

using device::Reading;
using testing::ChannelRig;
using testing::during;
using testing::FakeGpuPlan;
using ::testing::IsEmpty;
using testing::square_wave;
using testing::steady;

RC_GTEST_PROP(Channel, ShortWindowsAtSteadyPowerAreWithinATenthFromTheStart, (unsigned seed)) {
  const double phase_s = *rc::gen::inRange(0, 1000) / 1e4;
  ChannelRig rig({.phase_s = phase_s}, {.seed = seed});
  const auto score = rig.run_until(3.3).score(0.01, 0.0001, 3);
  RC_ASSERT(score.within_a_tenth > 0.999);
  RC_ASSERT(score.covered > 0.999);
  RC_ASSERT(score.mean_uncertainty < 0.06);
}

TEST(Channel, ShortWindowsSurviveALoadedMachine) {
  double within = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    ChannelRig rig({.phase_s = seed / 400.0}, {.lateness_s = 0.003, .seed = seed});
    within += rig.run_until(3.5).score(0.01, 0.0001, 3).within_a_tenth / 40;
  }
  EXPECT_GT(within, 0.97);
}

TEST(Channel, FindsThePeriod) {
  for (const double tick_s : {0.01, 0.02, 0.05, 0.1, 0.103, 0.5, 1.0}) {
    for (const bool is_busy : {false, true}) {
      ChannelRig rig({.tick_s = tick_s}, {.is_busy = is_busy});
      EXPECT_NEAR(*rig.run_until(20).status().counter_period_s, tick_s, tick_s / 100);
      EXPECT_GT(rig.score(0.01, 2, 18).within_a_tenth, 0.95) << tick_s << " " << is_busy;
      EXPECT_THAT(rig.warnings(), IsEmpty()) << tick_s;
    }
  }
}

TEST(Channel, ACounterThatIsAlwaysCurrentNeedsFewReads) {
  for (const double tick_s : {0.0, 0.000976, 0.004}) {
    ChannelRig rig({.tick_s = tick_s, .power = FakeGpuPlan::absent}, {.is_busy = false});
    EXPECT_NEAR(rig.run_until(10.5).energy_j(0.001, 10.001), 2000, 2) << tick_s;
    // The counter, power and utilisation ten times a second, and the search.
    EXPECT_LT(rig.calls, 400) << tick_s;
  }
}

TEST(Channel, KeepingInStepTakesFewReads) {
  ChannelRig rig({}, {.is_busy = false});
  const int before = rig.run_until(5).calls;
  // A round makes 3 calls, so a minute makes 1,800.
  EXPECT_LT(rig.run_until(65).calls - before, 1800 + 300);
}

TEST(Channel, UncertaintyCoversVaryingPower) {
  const auto wave = [](double time_s) {
    constexpr double kRadiansPerS = 2 * std::numbers::pi / 0.7;
    return (200 * time_s) + (120 * std::sin(kRadiansPerS * time_s) / kRadiansPerS);
  };
  const std::vector<testing::EnergyOverTime> loads{
      square_wave(100, 300, 0.015, 0.03), square_wave(100, 300, 0.05, 0.1),
      square_wave(60, 390, 0.01, 0.45),   square_wave(60, 390, 0.9, 1.13),
      square_wave(60, 390, 3, 5),         wave};
  for (std::size_t i = 0; i < loads.size(); ++i) {
    for (const auto& counter : {FakeGpuPlan::truthful, FakeGpuPlan::absent}) {
      ChannelRig rig({.energy_j = loads[i], .counter = counter});
      rig.run_until(41);
      for (const double window_s : {0.003, 0.01, 0.07, 0.33, 2.1}) {
        // Polled power cannot see a burst that falls between two readings.
        if (i == 2 && counter == FakeGpuPlan::absent) continue;
        EXPECT_GT(rig.score(window_s, 0.001, 40).covered, 0.9)
            << i << " " << window_s << " " << (counter == FakeGpuPlan::absent);
      }
    }
  }
}

TEST(Channel, UncertaintyIsSmallBetweenChangesInPower) {
  ChannelRig rig({.energy_j = square_wave(100, 300, 1, 2)});
  rig.run_until(10);
  for (const double begin_s : {6.4, 7.4})
    EXPECT_LT(rig.score(0.01, begin_s, begin_s + 0.4).mean_uncertainty, 0.06) << begin_s;
}

TEST(Channel, UncertaintyOfALongWindowIsAboutThatOfItsEdges) {
  ChannelRig rig({.energy_j = square_wave(100, 300, 0.015, 0.03)});
  const Estimate found = rig.run_until(31).between(0.5, 30.5);
  EXPECT_NEAR(found.totals.energy_j, 6000, found.uncertainty_j);
  EXPECT_LT(found.uncertainty_j, 20);
}

TEST(Channel, FollowsAnIrregularCounterAndASlowDriver) {
  for (const auto& [jitter_s, call_s] : {std::pair(0.003, 5e-6), {0.02, 5e-6}, {0.0, 0.004}}) {
    ChannelRig rig({.jitter_s = jitter_s}, {.call_s = call_s});
    rig.run_until(61);
    EXPECT_NEAR(rig.energy_j(1, 60), 59 * 200, 10) << jitter_s;
    const auto score = rig.score(0.01, 10, 60);
    EXPECT_GT(score.covered, 0.9) << jitter_s;
    EXPECT_GT(score.within_a_tenth, jitter_s > 0.01 ? 0.6 : 0.95) << jitter_s;
  }
}

TEST(Channel, FindsTheTicksAgainAfterTheyShift) {
  for (const double shift_s : {-0.03, 0.03}) {
    const auto shifted = [=](double time_s, double /*value*/) {
      return Reading{
          .value = 200 * (0.037 + shift_s + (std::floor((time_s - 0.037 - shift_s) / 0.1) * 0.1))};
    };
    ChannelRig rig({.energy_j = steady(200), .counter = during(5, 99, shifted)});
    EXPECT_NEAR(rig.run_until(21).energy_j(1, 20), 19 * 200, 1) << shift_s;
  }
}

RC_GTEST_PROP(Channel, AdjacentWindowsAddUp, (unsigned seed)) {
  ChannelRig rig({.energy_j = square_wave(60, 390, 0.21, 0.5)}, {.seed = seed});
  rig.run_until(1.3);
  const auto instant_s = [] { return *rc::gen::inRange(1, 1000) / 1000.0; };
  std::array at_s{instant_s(), instant_s(), instant_s()};
  std::ranges::sort(at_s);
  RC_ASSERT(std::abs(rig.energy_j(at_s[0], at_s[1]) + rig.energy_j(at_s[1], at_s[2]) -
                     rig.energy_j(at_s[0], at_s[2])) < 1e-9);
}

TEST(Channel, ConstantPowerWithoutACounterIsNotLost) {
  ChannelRig rig({.counter = FakeGpuPlan::absent});
  const Totals totals = rig.run_until(3.5).between(0.001, 3.001).totals;
  EXPECT_NEAR(totals.energy_j, 600, 0.01);
  EXPECT_NEAR(totals.polled_s, 3, 1e-6);
  EXPECT_THAT(rig.warnings(), IsEmpty());
}

TEST(Channel, LearnsIdlePowerOnlyFromAnIdleDevice) {
  EXPECT_FALSE(ChannelRig({}).run_until(5).status().idle_power_w);
  ChannelRig rig({.energy_j = square_wave(60, 300, 3, 5)});
  EXPECT_NEAR(*rig.run_until(6).status().idle_power_w, 60, 1);
}

}  // namespace
}  // namespace gputally::meter
