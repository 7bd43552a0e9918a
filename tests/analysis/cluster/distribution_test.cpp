#include "analysis/cluster/distribution.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace gputally {
namespace {

Distribution distribution_of(const std::vector<double>& values) {
  // In two unequal parts, whose tallies grow differently.
  Distribution distribution;
  Distribution rest;
  for (std::size_t i = 0; i < values.size(); ++i) (i % 4 == 0 ? distribution : rest).add(values[i]);
  distribution.merge(rest);
  distribution.add({});
  distribution.close();
  return distribution;
}

TEST(Distribution, InterpolatesBetweenValues) {
  const Distribution distribution = distribution_of({10, 1, 2.5, 4});
  EXPECT_EQ(distribution.count(), 4);
  EXPECT_EQ(distribution.mean(), 4.375);
  EXPECT_EQ(distribution.median(), 3.25);
  EXPECT_EQ(distribution.quantile(0.75), 5.5);
  EXPECT_EQ(distribution.share_up_to(4), 0.75);
  EXPECT_EQ(distribution.least_from(2), 2.5);
  EXPECT_EQ(distribution.greatest_up_to(9), 4.0);
}

TEST(Distribution, OfNothingIsMissing) {
  const Distribution distribution = distribution_of({});
  EXPECT_FALSE(distribution.mean() || distribution.median() || distribution.share_up_to(1) ||
               distribution.least_from(0) || distribution.greatest_up_to(0));
}

RC_GTEST_PROP(Distribution, AgreesWithSorting, ()) {
  // Enough values for the tallies to grow twice, with fractions, negatives and large ones.
  auto values = *rc::gen::container<std::vector<double>>(
      *rc::gen::inRange<std::size_t>(1, 600),
      rc::gen::map(rc::gen::resize(100, rc::gen::inRange(-40, 3000)),
                   [](int halves) { return halves / 2.0; }));
  const Distribution distribution = distribution_of(values);
  std::ranges::sort(values);
  const std::size_t at = *rc::gen::inRange<std::size_t>(0, values.size());
  const auto size = static_cast<double>(values.size());
  const double fraction = static_cast<double>(at) / std::max(1.0, size - 1);
  RC_ASSERT(std::abs(*distribution.quantile(fraction) - values[at]) < 1e-6);
  const auto up_to = std::ranges::upper_bound(values, values[at]) - values.begin();
  RC_ASSERT(*distribution.share_up_to(values[at]) == static_cast<double>(up_to) / size);
}

}  // namespace
}  // namespace gputally
