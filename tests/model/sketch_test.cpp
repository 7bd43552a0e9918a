#include "model/sketch.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace gputally {
namespace {

TEST(Sketch, CountsAPrevailingReadingAndNoMissingOne) {
  for (const Fixed first : {kNoReading, 0, 100'000}) {
    std::vector<Fixed> readings{first};
    for (int round = 0; round < 200; ++round)
      readings.insert(readings.end(), {100'000, 0, 100'000, kNoReading, 7000});
    Sketch sketch;
    sketch.add(readings);
    std::map<double, std::int64_t> bins;
    sketch.for_each_bin([&](double value, std::int64_t count) { bins[value] = count; });
    const std::map<double, std::int64_t> expected{
        {0, first == 0 ? 201 : 200}, {7, 200}, {100, first > 0 ? 401 : 400}};
    EXPECT_EQ(bins, expected);
  }
}

RC_GTEST_PROP(Sketch, QuantilesKeepTheirBoundAndMergesAreExact, ()) {
  auto readings = *rc::gen::nonEmpty(
      rc::gen::container<std::vector<Fixed>>(rc::gen::inRange(0, 2'000'000'000)));
  Sketch whole;
  whole.add(readings);
  Sketch first;
  Sketch second;
  first.add(std::span(readings).first(readings.size() / 2));
  second.add(std::span(readings).subspan(readings.size() / 2));
  first.merge(second);
  RC_ASSERT(first == whole);

  std::ranges::sort(readings);
  for (std::size_t rank = 0; rank < readings.size(); ++rank) {
    const double exact = readings[rank] / kFixedPerUnit;
    const double found = whole
                             .quantile(static_cast<double>(rank) /
                                       std::max(1.0, static_cast<double>(readings.size()) - 1))
                             .value_or(-1);
    RC_ASSERT(std::abs(found - exact) <= exact * Sketch::kRelativeError);
  }
}

}  // namespace
}  // namespace gputally
