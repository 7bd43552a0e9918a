#include "base/median.hpp"

#include <vector>

#include <gtest/gtest.h>

namespace gputally {
namespace {

TEST(Median, OfAnEvenCountIsBetweenTheMiddleTwo) {
  EXPECT_EQ(median(std::vector{9, 1, 4}), 4);
  EXPECT_EQ(median(std::vector{9, 1, 4, 3}), 3.5);
  EXPECT_FALSE(median(std::vector<double>{}));
}

}  // namespace
}  // namespace gputally
