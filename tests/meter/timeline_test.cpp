#include "meter/timeline.hpp"

#include <cmath>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace gputally::meter {
namespace {

RC_GTEST_PROP(Timeline, KeepsEnergyInBoundedMemory, ()) {
  Timeline timeline(16);
  double end_s = 0;
  double energy_j = 0;
  for (int left = *rc::gen::inRange(1, 400); left > 0; --left) {
    const double span_s = *rc::gen::inRange(1, 30) / 10.0;
    const double power_w = *rc::gen::inRange(1, 700);
    end_s += span_s + *rc::gen::element(0, 0, 0, 7);
    energy_j += span_s * power_w;
    timeline.add(end_s, span_s, power_w);
  }
  const auto points = timeline.points(0);
  for (const TimelinePoint& point : points) energy_j -= point.span_s * point.value;
  RC_ASSERT(points.size() <= 32U);
  RC_ASSERT(points.back().unix_s == end_s);
  RC_ASSERT(std::abs(energy_j) < 1e-6);
}

TEST(Timeline, OldReadingsBecomeMeansOfEvenSpans) {
  Timeline timeline(100);
  for (int second = 1; second <= 100'000; ++second) timeline.add(second, 0, second);
  const auto points = timeline.points(0.5);
  ASSERT_GT(points.size(), 130);
  for (const TimelinePoint& point : points) {
    // The mean of a ramp is its middle.
    EXPECT_NEAR(point.value, point.unix_s - 0.5 - (point.span_s / 2), 1e-6);
    EXPECT_LE(point.span_s, point.unix_s > 99'901 ? 0 : 3000);
  }
}

}  // namespace
}  // namespace gputally::meter
