#include <cmath>
#include <random>
#include <tuple>
#include <vector>

#include <gputally/error.hpp>
#include <gputally/stability.hpp>
#include <gtest/gtest.h>

namespace gputally {
namespace {

using Values = std::vector<double>;

TEST(Stability, GivesStudentsInterval) {
  // The mean is 100 and the variance 2.5. The tables give t = 2.776 for 4 degrees of freedom.
  const Stability found = stability_of(Values{99, 102, 100, 98, 101});
  EXPECT_EQ(found.trials, 5);
  EXPECT_EQ(found.mean, 100);
  EXPECT_NEAR(*found.margin, 2.776 * std::sqrt(2.5 / 5), 1e-3);
  EXPECT_TRUE(found.is_stable);
  EXPECT_FALSE(stability_of(Values{99, 102, 100, 98, 101}, {.tolerance = 0.019}).is_stable);
}

TEST(Stability, AgreesWithTheTablesOfT) {
  const std::vector<std::tuple<std::size_t, double, double>> table{
      {1, 0.95, 12.706}, {2, 0.95, 4.303},  {3, 0.99, 5.841},
      {9, 0.90, 1.833},  {30, 0.95, 2.042}, {120, 0.99, 2.617}};
  for (const auto& [freedom, confidence, t] : table) {
    // One value lies `count` above the rest, which makes the standard error 1.
    Values values(freedom + 1, 1e6);
    values[freedom / 2] += static_cast<double>(values.size());
    EXPECT_NEAR(*stability_of(values, {.confidence = confidence}).margin, t, 1e-3) << freedom;
  }
}

TEST(Stability, DoesNotDependOnTheUnit) {
  for (const double unit : {1e-9, 1e-3, 1e6}) {
    EXPECT_TRUE(stability_of(Values{unit, 1.01 * unit, unit, 0.99 * unit, unit}).is_stable);
    EXPECT_FALSE(stability_of(Values{unit, 1.5 * unit, unit, 0.5 * unit, unit}).is_stable);
  }
}

TEST(Stability, TooFewValuesTellNothing) {
  EXPECT_EQ(stability_of({}).mean, std::nullopt);
  EXPECT_EQ(stability_of(Values{7}).mean, 7);
  EXPECT_EQ(stability_of(Values{7}).margin, std::nullopt);
  EXPECT_FALSE(stability_of(Values(4, 7)).is_stable);
  EXPECT_TRUE(stability_of(Values(5, 7)).is_stable);
}

TEST(Stability, ACounterThatNeverMovedIsNotStable) {
  EXPECT_FALSE(stability_of(Values(10, 0)).is_stable);
}

TEST(Stability, ASteadyClimbIsNeverStableThoughItsIntervalIsNarrow) {
  Values values;
  for (int trial = 0; trial < 40; ++trial) {
    values.push_back(100 + (0.7 * trial));
    EXPECT_FALSE(stability_of(values).is_stable) << trial;
  }
  const Stability early = stability_of(std::span(values).first(5));
  EXPECT_LT(*early.margin, 2);
  EXPECT_TRUE(early.is_drifting);
}

TEST(Stability, LeavesOutTheWarmingUp) {
  const Stability found = stability_of(Values{80, 88, 93, 97, 99, 100, 101, 99, 100, 100});
  EXPECT_TRUE(found.is_stable);
  EXPECT_EQ(found.trials, 5);
  EXPECT_EQ(found.mean, 100);
}

TEST(Stability, StoppingEarlyCostsTheIntervalLittle) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test must repeat
  for (const double deviation : {0.5, 2.0, 4.0}) {
    std::normal_distribution noise(100.0, deviation);
    int covered = 0;
    for (int run = 0; run < 400; ++run) {
      Values values;
      while (!stability_of(values).is_stable) values.push_back(noise(random));
      const Stability found = stability_of(values);
      covered += std::abs(*found.mean - 100) <= *found.margin ? 1 : 0;
    }
    EXPECT_GE(covered, 0.88 * 400) << deviation;
  }
}

TEST(Stability, RefusesWhatIsImpossible) {
  EXPECT_THROW(stability_of(Values{1, NAN}), Error);
  EXPECT_THROW(stability_of({}, {.tolerance = 2}), Error);
  EXPECT_THROW(stability_of({}, {.tolerance = NAN}), Error);
  EXPECT_THROW(stability_of({}, {.confidence = 95}), Error);
  EXPECT_THROW(stability_of({}, {.min_trials = 2}), Error);
}

}  // namespace
}  // namespace gputally
