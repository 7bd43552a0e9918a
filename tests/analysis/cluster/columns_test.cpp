#include "analysis/cluster/samples/columns.hpp"

#include <random>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "analysis/cluster/samples/window.hpp"

namespace gputally {
namespace {

RC_GTEST_PROP(Columns, SumsAreThoseOfAPlainLoopUpToTheGreatestReadings, ()) {
  std::mt19937 random(*rc::gen::arbitrary<unsigned>());
  const auto reading = [&](unsigned limit) {
    return random() % 8 == 0 ? kNoReading : static_cast<Fixed>(random() % limit);
  };
  std::vector<Fixed> readings(1 + (random() % samples::Window::kRows));
  std::vector<Fixed> util(readings.size());
  Totals totals;
  Spread when_active;
  for (std::size_t row = 0; row < readings.size(); ++row) {
    readings[row] = reading(2'000'000'001);
    util[row] = reading(10);
    if (readings[row] == kNoReading) continue;
    totals.merge({.count = 1, .sum = readings[row], .highest = readings[row]});
    if (util[row] >= 2) when_active.add(readings[row]);
  }
  RC_ASSERT(samples::totals_of(readings) == totals);
  RC_ASSERT(samples::spread_of(readings, util, 2) == when_active);
}

}  // namespace
}  // namespace gputally
