// What a channel makes of sensors that fail, and of sound ones that only seem to.

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <utility>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/channel_rig.hpp"

namespace gputally::meter {
namespace {

using device::Fault;
using device::Reading;
using testing::ChannelRig;
using testing::during;
using ::testing::ElementsAre;
using testing::FakeGpuPlan;
using ::testing::IsEmpty;
using testing::kStartS;
using testing::square_wave;

Reading lost(double /*time_s*/, double /*value*/) { return Reading::failed(Fault::kLost); }

RC_GTEST_PROP(SensorFaults, WhateverTheSensorsSaySegmentsFollowEachOther, (unsigned seed)) {
  const auto random = std::make_shared<std::mt19937>(seed);
  const int in = *rc::gen::inRange(2, 200);
  const auto unreliable = [=](double /*time_s*/, double value) -> Reading {
    switch ((*random)() % (in * 4UL)) {
      case 0:
        return Reading::failed(Fault::kFailed);
      case 1:
        return {.value = 0};
      case 2:
        return {.value = 1e18};
      case 3:
        return {.value = -value};
      default:
        return {.value = value};
    }
  };
  ChannelRig rig({.counter = unreliable, .power = unreliable}, {.lateness_s = 0.002, .seed = seed});
  rig.run_until(4);
  RC_ASSERT(rig.status().covered_s > kStartS + 2);
  RC_ASSERT(rig.segments().front().begin_s <= kStartS);
  double end_s = rig.segments().front().begin_s;
  for (const Segment& segment : rig.segments()) {
    RC_ASSERT(segment.begin_s == std::exchange(end_s, segment.end_s));
    RC_ASSERT(segment.length_s() > 0);
    RC_ASSERT(segment.own.energy_j >= 0);
    RC_ASSERT(segment.own.energy_j <= 800 * (segment.length_s() + (2 * segment.timing_error_s)));
  }
}

TEST(SensorFaults, ASpikeInPowerIsNotIntegrated) {
  ChannelRig rig({.counter = FakeGpuPlan::absent,
                  .power = during(1, 1.3, [](double, double) { return Reading{.value = 3000}; })});
  EXPECT_NEAR(rig.run_until(3.5).energy_j(0.001, 3.001), 600, 0.01);
}

TEST(SensorFaults, AWrapLosesNothing) {
  ChannelRig rig(
      {.tick_s = 0.001,
       .limits = {.counter_range_j = 700},
       .counter = [](double, double value) { return Reading{.value = std::fmod(value, 700)}; },
       .power = FakeGpuPlan::absent});
  EXPECT_NEAR(rig.run_until(11).energy_j(0.001, 10.001), 2000, 1);
  EXPECT_GT(rig.score(0.05, 0.001, 10).within_a_tenth, 0.999);
  // From 200,000 J to 202,200 J it passes 200,200, 200,900 and 201,600.
  EXPECT_EQ(rig.status().counter.wraps, 3);
  EXPECT_THAT(rig.warnings(), IsEmpty());
}

TEST(SensorFaults, AResetIsNotTakenForAWrap) {
  for (const auto& power : {FakeGpuPlan::truthful, FakeGpuPlan::absent}) {
    ChannelRig rig({.limits = {.counter_range_j = 262'143},
                    .counter = during(2, 99,
                                      [](double, double value) {
                                        return Reading{.value = value - (200 * (kStartS + 1.9))};
                                      }),
                    .power = power});
    EXPECT_NEAR(rig.run_until(5).energy_j(1, 4), 600, 2);
    EXPECT_THAT(rig.warnings(), ElementsAre("counter-jumped"));
  }
}

TEST(SensorFaults, OneWildValueAddsNothing) {
  for (const double wild_j : {30'000.0, -30'000.0}) {
    const auto wild = [=](double, double value) { return Reading{.value = value + wild_j}; };
    for (const auto& power : {FakeGpuPlan::truthful, FakeGpuPlan::absent}) {
      ChannelRig rig({.counter = during(2.037, 2.137, wild), .power = power});
      const Totals totals = rig.run_until(5).between(1, 4).totals;
      EXPECT_NEAR(totals.energy_j, 600, 2);
      EXPECT_EQ(totals.unobserved_s, 0);
    }
  }
}

TEST(SensorFaults, AFrozenCounterGivesWayToPowerAndComesBack) {
  const auto frozen = [first = Maybe<>{}](double, double value) mutable {
    first = first.or_else(value);
    return Reading{.value = first};
  };
  ChannelRig rig({.counter = during(2, 6, frozen)});
  rig.run_until(12);
  EXPECT_NEAR(rig.energy_j(1, 11), 2000, 10);
  EXPECT_NEAR(rig.between(3, 5).totals.polled_s, 2, 1e-6);
  EXPECT_EQ(rig.between(8, 11).totals.polled_s, 0);
  EXPECT_THAT(rig.warnings(), ElementsAre("counter-frozen"));
}

TEST(SensorFaults, EnergyThatAStalledCounterSkipsIsNotLost) {
  for (const double stall_s : {0.4, 1.0}) {
    const auto stalled = [=](double, double value) {
      const double stalled_at_j = 200 * (kStartS + 2.037);
      return Reading{.value = std::max(stalled_at_j, value - (200 * stall_s) - 1e-6)};
    };
    ChannelRig rig({.counter = during(2.1, 99, stalled)});
    EXPECT_NEAR(rig.run_until(6).energy_j(1, 5), 800, 10) << stall_s;
    EXPECT_THAT(rig.warnings(), ElementsAre("counter-frozen")) << stall_s;
  }
}

void expect_a_brief_stall_handled(bool has_power, bool catches_up, unsigned seed) {
  const double stall_s = 0.1 * (1 + (seed % 3));
  const auto stalled = [=](double, double value) {
    const double stalled_at_j = 200 * (kStartS + 2.037);
    if (value < stalled_at_j + (200 * stall_s) + 1) return Reading{.value = stalled_at_j};
    return Reading{.value = value - (catches_up ? 0 : 200 * stall_s)};
  };
  FakeGpuPlan plan{.counter = during(2.1, 99, stalled)};
  if (!has_power) plan.power = FakeGpuPlan::absent;
  const bool is_busy = seed % 2 == 0;
  ChannelRig rig(plan, {.is_busy = is_busy, .seed = seed});
  SCOPED_TRACE(fmt::format("{} {} {}", has_power, catches_up, seed));
  // Away from windows' edges two ticks can fall between reads, and one's loss go unseen. Without
  // power, the guess at the rest of the stall then rests on that short step.
  const double unseen_j = has_power ? 20 : 40;
  EXPECT_NEAR(rig.run_until(6).energy_j(1, 5), 800, 8 + (is_busy ? 0 : unseen_j));
  if (!catches_up) {
    EXPECT_THAT(rig.warnings(), ElementsAre("counter-frozen"));
  } else if (stall_s < 0.25) {
    EXPECT_THAT(rig.warnings(), IsEmpty());
  }
}

TEST(SensorFaults, ABriefStallIsMadeUpForAndToldOnlyIfItsEnergyIsLost) {
  for (const bool has_power : {true, false}) {
    for (const bool catches_up : {true, false}) {
      for (unsigned seed = 0; seed < 40; ++seed)
        expect_a_brief_stall_handled(has_power, catches_up, seed);
    }
  }
}

TEST(EnergyCurve, AReadThatWasHeldUpIsNoContradiction) {
  EnergyCurve curve(0, 0.1, {});
  curve.add_power(0, 200);
  curve.add_tick({.time_s = 0.01, .error_s = 0.001}, 2);
  // The value is that of 0.012 s, but the call returned only at 0.1 s.
  curve.add_tick({.time_s = 0.056, .error_s = 0.044}, 2.4);
  curve.add_tick({.time_s = 0.2, .error_s = 0.001}, 40);
  EXPECT_EQ(curve.health().contradictions, 0);
  EXPECT_NEAR(curve.totals().energy_j, 40, 1e-9);
}

TEST(SensorFaults, WorkThatBeginsWithTheMeterIsNoContradiction) {
  const auto work = [](double time_s) {
    return (60 * time_s) + (330 * std::max(0.0, time_s - kStartS - 0.001));
  };
  for (const double interval_s : {0.1, 1.0, 5.0}) {
    for (unsigned seed = 0; seed < 50; ++seed) {
      ChannelRig rig({.energy_j = work, .phase_s = seed / 500.0},
                     {.interval_s = interval_s, .seed = seed});
      EXPECT_NEAR(rig.run_until(1).energy_j(0.1, 0.6), 195, 3) << interval_s << " " << seed;
      EXPECT_THAT(rig.warnings(), IsEmpty()) << interval_s << " " << seed;
    }
  }
}

TEST(SensorFaults, CallsThatFailNowAndThenCostNothing) {
  for (const int every : {2, 3, 10}) {
    const auto flaky = [every, calls = 0](double, double value) mutable {
      return calls++ % every == 0 ? Reading::failed(Fault::kFailed) : Reading{.value = value};
    };
    ChannelRig rig({.counter = flaky, .power = FakeGpuPlan::absent});
    EXPECT_GT(rig.run_until(3.3).score(0.01, 0.0001, 3).within_a_tenth, 0.999) << every;
    EXPECT_THAT(rig.warnings(), IsEmpty()) << every;
  }
}

TEST(SensorFaults, PassingRefusalsDoNotStopTheSearchForTicks) {
  const auto flaky = [calls = 0](double, double value) mutable {
    return ++calls % 7 == 0 ? Reading::failed(Fault::kUnsupported) : Reading{.value = value};
  };
  EXPECT_GT(ChannelRig({.counter = flaky}).run_until(3.3).score(0.01, 0.0001, 3).within_a_tenth,
            0.95);
}

TEST(SensorFaults, TheOnlySensorIsSoonAskedAgainAfterARefusal) {
  ChannelRig polled({.counter = FakeGpuPlan::absent, .power = during(1, 1.4, FakeGpuPlan::absent)});
  EXPECT_NEAR(polled.run_until(5).energy_j(0.5, 4.5), 800, 0.01);
  ChannelRig counted(
      {.counter = during(0, 0.1, FakeGpuPlan::absent), .power = FakeGpuPlan::absent});
  EXPECT_NEAR(counted.run_until(5).energy_j(1.5, 4.5), 600, 2);
}

TEST(SensorFaults, ALostDeviceIsNotWaitedForDuringManyLongIntervals) {
  ChannelRig rig({.counter = during(1, 999, lost), .power = during(1, 999, lost)},
                 {.interval_s = 60});
  EXPECT_GT(rig.run_until(3).status().covered_s, kStartS + 2);
}

TEST(SensorFaults, ACounterThatNeverMovesIsNotZeroEnergy) {
  ChannelRig rig({.counter = [](double, double) { return Reading{.value = 0}; },
                  .power = FakeGpuPlan::absent});
  EXPECT_NEAR(rig.run_until(3).between(0.5, 2.5).totals.unobserved_s, 2, 1e-6);
  EXPECT_THAT(rig.warnings(), ElementsAre("energy-unobserved", "counter-frozen"));
}

TEST(SensorFaults, ACounterInTheWrongUnitIsNotUsed) {
  for (const double factor : {5.0, 0.2, 1 / 15.3}) {
    ChannelRig rig({.limits = {}, .counter = [=](double, double value) {
                      return Reading{.value = value * factor};
                    }});
    EXPECT_NEAR(rig.run_until(3).energy_j(0.001, 2.001), 400, 0.01) << factor;
    EXPECT_THAT(rig.warnings(), ElementsAre("counter-contradicted"));
  }
}

TEST(SensorFaults, ShowsADisagreementBetweenCounterAndPower) {
  ChannelRig rig(
      {.power = [](double, double value) { return Reading{.value = value * 327 / 187}; }});
  EXPECT_NEAR(rig.run_until(5.5).energy_j(0.001, 5.001), 1000, 2);
  EXPECT_THAT(rig.warnings(), ElementsAre("counter-disagrees"));
}

TEST(SensorFaults, BurstsAreNoDisagreement) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    ChannelRig rig({.energy_j = square_wave(60, 390, 0.02, 0.07)}, {.seed = seed});
    EXPECT_THAT(rig.run_until(5).warnings(), IsEmpty()) << seed;
  }
}

TEST(SensorFaults, TimeWithoutTheDeviceIsUnobserved) {
  ChannelRig rig({.counter = during(2, 6, lost), .power = during(2, 6, lost)});
  const Totals totals = rig.run_until(10).between(1, 9).totals;
  EXPECT_NEAR(totals.unobserved_s, 4, 0.3);
  EXPECT_NEAR(totals.energy_j, 200 * (8 - totals.unobserved_s), 10);
  EXPECT_THAT(rig.warnings(), ElementsAre("device-lost", "energy-unobserved"));
}

TEST(SensorFaults, ACounterCoversTheTimeThatTheProcessWasStopped) {
  ChannelRig rig({});
  rig.run_until(1).sleep(600);
  const Totals totals = rig.run_until(603).between(0.5, 602.5).totals;
  EXPECT_NEAR(totals.energy_j, 602 * 200, 2);
  EXPECT_THAT(rig.warnings(), IsEmpty());
}

TEST(SensorFaults, IdleReadingsFarApartDoNotOverruleTheCounter) {
  ChannelRig rig({.energy_j = square_wave(390, 60, 1, 50)});
  rig.run_until(0.16).sleep(50);
  EXPECT_NEAR(rig.run_until(50.9).energy_j(0.01, 50.7), (60 * 1.69) + (390 * 49), 10);
}

TEST(SensorFaults, WrapsCannotBeCountedWhileTheProcessIsStopped) {
  ChannelRig rig(
      {.limits = {.counter_range_j = 7000},
       .counter = [](double, double value) { return Reading{.value = std::fmod(value, 7000)}; },
       .power = FakeGpuPlan::absent});
  rig.run_until(1).sleep(600);
  EXPECT_NEAR(rig.run_until(603).between(0.5, 602.5).totals.unobserved_s, 600, 0.5);
}

}  // namespace
}  // namespace gputally::meter
