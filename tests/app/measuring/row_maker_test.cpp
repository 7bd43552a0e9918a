#include "app/measuring/row_maker.hpp"

#include <random>
#include <vector>

#include <gmock/gmock.h>

namespace gputally {
namespace {

using recording::Row;

double trapezoids_j(const std::vector<Row>& rows) {
  double energy_j = 0;
  for (std::size_t at = 1; at < rows.size(); ++at) {
    const Maybe<> mean_w = (rows[at - 1].values[0] + rows[at].values[0]) / 2.0;
    energy_j += mean_w.value_or(0) * (rows[at].unix_s - rows[at - 1].unix_s);
  }
  return energy_j;
}

TEST(RowMaker, TrapezoidsAddUpToTheEnergyHoweverPowerVaries) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the test is to be repeatable
  std::mt19937 random(1);
  for (int ticks = 1; ticks < 80; ++ticks) {
    RowMaker maker({.begin_s = 100, .share = 0.5});
    std::vector<Row> rows;
    meter::Totals totals;
    maker.begin(totals);
    for (int tick = 1; tick <= ticks; ++tick) {
      totals.energy_j += std::uniform_real_distribution(5.0, 70.0)(random);
      maker.add({.totals = totals, .totals_monotonic_s = 100 + (0.1 * tick)});
      for (const Row& row : maker.take(1000)) rows.push_back(row);
    }
    for (const Row& row : maker.finish(1000, std::nullopt)) rows.push_back(row);
    EXPECT_NEAR(trapezoids_j(rows), totals.energy_j / 2, 1e-6);
    EXPECT_NEAR(rows.back().energy_j.value_or(0), totals.energy_j / 2, 1e-6);
  }
}

TEST(RowMaker, UnobservedTimeHasNoPower) {
  RowMaker maker({});
  maker.begin({});
  maker.add({.totals = {.energy_j = 400}, .totals_monotonic_s = 2});
  std::vector<double> watts;
  for (const Row& row : maker.finish(5, meter::Totals{.energy_j = 400, .unobserved_s = 3}))
    watts.push_back(row.values[0].value_or(-1));
  EXPECT_THAT(watts, testing::ElementsAre(200, 200, 200, -1, -1, -1));
}

}  // namespace
}  // namespace gputally
