#include <atomic>
#include <chrono>
#include <cmath>
#include <random>
#include <semaphore>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "control/pipeline/clock_setter.hpp"
#include "control/pipeline/message.hpp"
#include "control/pipeline/profile_merger.hpp"
#include "control/pipeline/profiler.hpp"
#include "control/pipeline/roster.hpp"
#include "control/pipeline/step_gauge.hpp"

namespace gputally::stages {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using enum Instruction;

constexpr double kBlockingW = 75;

TickPower tick(double begin_s, double end_s, double mean_w) {
  return {.begin_s = begin_s, .end_s = end_s, .mean_w = mean_w};
}

StepCost taking(double time_s, std::optional<double> energy_j) {
  return {.time_s = time_s, .energy_j = energy_j, .steps = 3};
}

/// The first of two stages in GPipe, on a GPU whose counter ticks every 0.1 s.
class MadeUpStage {
 public:
  static constexpr int kMicrobatches = 8;

  MadeUpStage(double forward_s, double noise, unsigned seed)
      : forward_s_(forward_s), noise_(noise), random_(seed) {}

  /// Forwards draw 300 W at the top clock, and backwards take twice as long at 260 W.
  std::optional<PipelineProfile> profile(int clock_mhz, double for_s, double long_wait_s = 0) {
    const double speed = clock_mhz / 1410.0;
    const double since_s = now_s_;
    profiler_.begin_clock(clock_mhz);
    spend(kWaiting, long_wait_s, kBlockingW);
    while (now_s_ < since_s + for_s + long_wait_s) {
      for (const PipelineStep& step : order()) {
        const bool is_forward = step.instruction == kForward;
        const bool is_turn = !is_forward && step.microbatch == 0;
        spend(kWaiting, forward_s_ * (is_turn ? 4 : 0.1) * jitter(0.2), kBlockingW);
        spend(profiler_.activity_of(step), forward_s_ * (is_forward ? 1 : 2) / speed * jitter(0.01),
              (is_forward ? 300 : 260) * speed);
        if (!is_forward && step.microbatch == kMicrobatches - 1) draw(reducing_s, kBlockingW);
      }
      spend(kBetweenSteps, forward_s_ * jitter(0.2), 180);
    }
    return profiler_.costs(ticks, since_s, for_s / 2);
  }

  std::vector<TickPower> ticks;
  bool has_counter = true;
  /// The last backward goes on for so long, to reduce the gradients.
  double reducing_s = 0;

 private:
  static std::vector<PipelineStep> order() {
    return running_order(
        {.schedule = PipelineSchedule::kGpipe, .gpus = 2, .microbatches = kMicrobatches})[0];
  }

  /// Evenly spread, with that standard deviation.
  double jitter(double deviation) {
    return 1 + (deviation * std::sqrt(12.0) * ((static_cast<double>(random_()) / 0x1p32) - 0.5));
  }

  void spend(Activity activity, double time_s, double power_w) {
    profiler_.turn_to(activity, now_s_);
    draw(time_s, power_w);
  }

  void draw(double time_s, double power_w) {
    const double end_s = now_s_ + time_s;
    for (; tick_ends_s_ <= end_s; tick_ends_s_ += 0.1) {
      tick_j_ += (tick_ends_s_ - now_s_) * power_w;
      now_s_ = tick_ends_s_;
      if (has_counter) ticks.push_back(tick(now_s_ - 0.1, now_s_, tick_j_ / 0.1 * jitter(noise_)));
      tick_j_ = 0;
    }
    tick_j_ += (end_s - now_s_) * power_w;
    now_s_ = end_s;
  }

  double forward_s_;
  double noise_;
  std::mt19937 random_;
  StageProfiler profiler_{order()};
  double now_s_ = 0;
  double tick_ends_s_ = 0.1;
  double tick_j_ = 0;
};

void expect_model(const std::optional<PipelineProfile>& found, double forward_s, int clock_mhz,
                  double tolerance) {
  ASSERT_TRUE(found);
  ASSERT_EQ(found->costs.size(), 2);
  const double speed = clock_mhz / 1410.0;
  for (const InstructionCost& cost : found->costs) {
    const double time_s = forward_s * (cost.instruction == kForward ? 1 : 2) / speed;
    const double energy_j = time_s * (cost.instruction == kForward ? 300 : 260) * speed;
    EXPECT_EQ(cost.clock_mhz, clock_mhz);
    EXPECT_NEAR(cost.time_s, time_s, 0.02 * time_s);
    EXPECT_NEAR(cost.energy_j, energy_j, tolerance * energy_j) << name_of(cost.instruction);
  }
}

TEST(StageProfiler, PricesInstructionsFarShorterThanATick) {
  for (const double forward_s : {0.002, 0.005, 0.02, 0.1}) {
    for (unsigned seed = 0; seed < 5; ++seed) {
      SCOPED_TRACE(testing::Message() << forward_s << " s, seed " << seed);
      MadeUpStage stage(forward_s, 0, seed);
      const auto top = stage.profile(1410, 3, 0.4);
      expect_model(top, forward_s, 1410, 0.02);
      EXPECT_NEAR(top.value().blocking_power_w.value(), kBlockingW, 1);
      expect_model(stage.profile(900, 3), forward_s, 900, 0.04);
    }
  }
}

TEST(StageProfiler, StaysCloseWithANoisyCounter) {
  for (const double forward_s : {0.005, 0.02, 0.1}) {
    for (unsigned seed = 0; seed < 10; ++seed) {
      SCOPED_TRACE(testing::Message() << forward_s << " s, seed " << seed);
      MadeUpStage stage(forward_s, 0.02, seed);
      expect_model(stage.profile(1410, 3, 0.4), forward_s, 1410, 0.05);
      expect_model(stage.profile(900, 3), forward_s, 900, 0.05);
    }
  }
}

TEST(StageProfiler, LeavesTheReductionOfGradientsOutOfTimeAndPowerAlike) {
  MadeUpStage stage(0.02, 0, 1);
  stage.reducing_s = 0.15;
  expect_model(stage.profile(1410, 3, 0.4), 0.02, 1410, 0.02);
}

TEST(StageProfiler, GivesNothingWithoutEnergy) {
  MadeUpStage stage(0.02, 0, 1);
  stage.has_counter = false;
  EXPECT_FALSE(stage.profile(1410, 3, 0.4));
}

TEST(StageProfiler, GivesNothingWithoutAWaitToMeasure) {
  EXPECT_FALSE(MadeUpStage(0.005, 0, 1).profile(1410, 0.5));
}

TEST(PowerFit, LeavesOutTicksThatItCannotAccountForAndActivitiesThatItNeverSaw) {
  const std::vector<Stretch> stretches{{.activity = kFirstInstruction, .begin_s = 1, .end_s = 1.5},
                                       {.activity = kWaiting, .begin_s = 1.5, .end_s = 2}};
  const std::vector<TickPower> ticks{tick(0.75, 1.25, 9999), tick(1.25, 1.5, 200),
                                     tick(1.5, 1.75, 50), tick(1.75, 2.25, 9999)};
  const auto powers = fit_powers(stretches, ticks, kFirstInstruction + 2, std::nullopt);
  EXPECT_NEAR(*powers[kFirstInstruction].power_w, 200, 0.5);
  EXPECT_NEAR(*powers[kWaiting].power_w, 50, 0.5);
  EXPECT_EQ(powers[kWaiting].observed_s, 0.25);
  EXPECT_FALSE(powers[kFirstInstruction + 1].power_w);
  EXPECT_FALSE(powers[kBetweenSteps].power_w);
}

TEST(ClockLadder, IsBoundedAndHoldsOnlySupportedClocks) {
  std::vector<int> a100_mhz;
  for (int mhz = 1410; mhz >= 210; mhz -= 15) a100_mhz.push_back(mhz);
  // 1410 x (1 - 0.55 x (i/2)^1.25) is 1084 and 634.5.
  EXPECT_THAT(clock_ladder(a100_mhz, 3), ElementsAre(1410, 1080, 630));
  EXPECT_EQ(clock_ladder(a100_mhz, 12).size(), 12);
  EXPECT_THAT(clock_ladder({1700, 800, 500}, 12), ElementsAre(1700, 800));
  EXPECT_THAT(clock_ladder({1700, 1690}, 12), ElementsAre(1700, 1690));
}

PipelineProfile one_cost(int clock_mhz, double time_s, double energy_j, double blocking_w = 50) {
  return {.costs = {{.clock_mhz = clock_mhz, .time_s = time_s, .energy_j = energy_j}},
          .blocking_power_w = blocking_w};
}

TEST(ProfileMerger, AveragesPeers) {
  ProfileMerger merger;
  merger.add_clock(std::vector{one_cost(1410, 1, 200, 60), one_cost(1410, 3, 400, 80)});
  ASSERT_EQ(merger.profile().costs.size(), 1);
  EXPECT_EQ(merger.profile().costs[0].time_s, 2);
  EXPECT_EQ(merger.profile().costs[0].energy_j, 300);
  EXPECT_EQ(merger.profile().blocking_power_w, 70);
}

TEST(ProfileMerger, StopsAfterTwoClocksThatSaveNothingBeyondWaiting) {
  ProfileMerger merger;
  std::vector<bool> stops;
  // Less 50 W of waiting, these are 250, 255, 230, 220 (though the energy rose), 225 and 240 J.
  for (const auto& cost : {one_cost(6, 1, 300), one_cost(5, 1, 305), one_cost(4, 1.2, 290),
                           one_cost(3, 1.6, 300), one_cost(2, 2, 325), one_cost(1, 3, 390)}) {
    merger.add_clock(std::vector{cost});
    stops.push_back(merger.has_passed_the_cheapest());
  }
  EXPECT_THAT(stops, ElementsAre(false, false, false, false, false, true));
}

TEST(StepCosts, LeaveOutACheckpointAndNeverTakeMissingEnergyForZero) {
  const StepCost usual =
      usual_cost(std::vector{taking(1, 100), taking(9, 500), taking(1.5, 120), taking(2, 80)});
  EXPECT_EQ(usual.time_s, 1.5);
  EXPECT_EQ(usual.energy_j, 100);
  EXPECT_EQ(usual.steps, 3);
  EXPECT_FALSE(usual_cost(std::vector{taking(1, 100), taking(1, std::nullopt)}).energy_j);

  const StepCost joint = joint_cost(std::vector{taking(1, 100), taking(2, 50)});
  EXPECT_EQ(joint.time_s, 2);
  EXPECT_EQ(joint.energy_j, 150);
  EXPECT_FALSE(joint_cost(std::vector{taking(1, std::nullopt), taking(1, 100)}).energy_j);
}

TEST(PipelineReport, StatesWhatWasMeasuredAndNoMore) {
  PipelineReport report{.gpus = 4, .before = taking(2, 1000)};
  EXPECT_FALSE(report.saving_fraction());
  EXPECT_THAT(report.statement(), HasSubstr("Too few steps"));
  report.after = {.time_s = 2.02, .energy_j = 850, .steps = 3};
  EXPECT_THAT(report.statement(), HasSubstr("That is 15% less energy and 1.0% more time."));
  report.after->energy_j.reset();
  EXPECT_FALSE(report.saving_fraction());
  EXPECT_THAT(report.statement(), HasSubstr("an unknown energy"));
}

TEST(Message, SurvivesTheWireAndRefusesAnyPartOfIt) {
  const std::string bytes =
      encode({.introduction = Introduction{.id = 7, .gpu = std::string("a\0\xff", 3)},
              .costs = one_cost(900, 0.1, 30),
              .directive = Directive{.straggler = {.slowdown = 1.2, .replica = 3},
                                     .clocks_mhz = {{1}, {}}}});
  const Message back = decode(bytes);
  EXPECT_EQ(back.introduction.value().gpu, std::string("a\0\xff", 3));
  EXPECT_EQ(back.costs.value().costs.at(0).time_s, 0.1);
  EXPECT_EQ(back.directive.value().straggler, (Straggler{.slowdown = 1.2, .replica = 3}));
  EXPECT_THAT(back.directive->clocks_mhz, ElementsAre(ElementsAre(1), ElementsAre()));
  EXPECT_FALSE(back.trouble);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(decode(bytes.substr(0, size)), Error) << size;
  EXPECT_THROW(decode(bytes + 'x'), Error);
  EXPECT_THROW(decode("\xff\xff\xff\xff"), Error);
}

TEST(Roster, RefusesRanksThatCannotShareAPlan) {
  const Introduction first{.settings = "gpipe", .gpu = "a", .ladder_mhz = {3, 2, 1}};
  const Introduction last{.settings = "gpipe", .stage = 1, .gpu = "b", .ladder_mhz = {4, 2}};
  const auto with = [&](const Introduction& other) {
    return [=] { return Roster({first, other}).clocks_to_profile(2); };
  };
  EXPECT_EQ(with(last)(), 2);
  EXPECT_THAT(with({.settings = "1f1b"}), ThrowsMessage<Error>(HasSubstr("rank 1 has 1f1b")));
  EXPECT_THAT(with(first), ThrowsMessage<Error>(HasSubstr("on one GPU")));
  EXPECT_THAT(with({.settings = "gpipe", .gpu = "b"}), ThrowsMessage<Error>(HasSubstr("differ")));
  EXPECT_THAT(with({.settings = "gpipe", .gpu = "b", .ladder_mhz = {3, 2, 1}}),
              ThrowsMessage<Error>(HasSubstr("for stage 1")));
}

template <typename Condition>
bool comes_true(const Condition& condition) {
  for (int tries = 0; tries < 20'000 && !condition(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return condition();
}

/// Each call waits for a permit.
struct HeldDriver {
  std::counting_semaphore<> permits{0};
  std::atomic<int> calls = 0;
  std::vector<int> set_mhz;

  void set(int clock_mhz) {
    ++calls;
    permits.acquire();
    set_mhz.push_back(clock_mhz);
  }
};

TEST(ClockSetter, SkipsWishesThatASlowDriverMissedAndRestores) {
  HeldDriver driver;
  ClockSetter setter([&](int clock_mhz) { driver.set(clock_mhz); }, 60);
  setter.wish(1400);
  ASSERT_TRUE(comes_true([&] { return driver.calls == 1; }));
  for (const int clock_mhz : {1300, 1200, 1100}) setter.wish(clock_mhz);
  EXPECT_FALSE(setter.granted_s());
  driver.permits.release(10);
  ASSERT_TRUE(comes_true([&] { return static_cast<bool>(setter.granted_s()); }));
  setter.wish(1100);
  setter.close();
  EXPECT_THAT(driver.set_mhz, ElementsAre(1400, 1100, kOwnClocks));
}

TEST(ClockSetter, OutlastsAPassingFailureButRestoresAfterALastingOne) {
  std::vector<int> asked_mhz;
  ClockSetter setter([&](int clock_mhz) {
    asked_mhz.push_back(clock_mhz);
    if (asked_mhz.size() == 1 || clock_mhz == 900) throw ControlError("refused", "Ask.");
  });
  setter.wish(1400);
  ASSERT_TRUE(comes_true([&] { return static_cast<bool>(setter.granted_s()); }));
  EXPECT_FALSE(setter.fault());
  setter.wish(900);
  ASSERT_TRUE(comes_true([&] { return setter.fault().has_value(); }));
  EXPECT_EQ(setter.fault()->remedy(), "Ask.");
  setter.wish(1200);
  setter.close();
  EXPECT_THAT(asked_mhz, ElementsAre(1400, 1400, 900, 900, 900, kOwnClocks));
}

TEST(ClockSetter, NeitherWaitsForAHungDriverNorForgetsToRestoreWhenItReturns) {
  const auto driver = std::make_shared<HeldDriver>();
  {
    ClockSetter setter([driver](int clock_mhz) { driver->set(clock_mhz); }, 0.05);
    setter.wish(900);
    ASSERT_TRUE(comes_true([&] { return setter.fault().has_value(); }));
  }
  driver->permits.release(2);
  ASSERT_TRUE(comes_true([&] { return driver.use_count() == 1; }));
  EXPECT_THAT(driver->set_mhz, ElementsAre(900, kOwnClocks));
}

}  // namespace
}  // namespace gputally::stages
