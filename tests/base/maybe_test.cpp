#include "base/maybe.hpp"

#include <optional>

#include <gtest/gtest.h>

namespace gputally {
namespace {

constexpr Maybe<> kMissing;
constexpr Maybe<> kTwo = 2;

TEST(Maybe, ZeroIsPresentAndMissingSpreads) {
  EXPECT_TRUE(Maybe<>(0));
  EXPECT_EQ(((kTwo + 1) * kTwo - 1) / kTwo, 2.5);
  EXPECT_FALSE(kTwo + kMissing);
  EXPECT_FALSE(kMissing - kTwo);
  EXPECT_FALSE(kMissing * 0);
  EXPECT_FALSE(kTwo / 0);
}

TEST(Maybe, MissingIsNeitherLargerNorSmaller) {
  EXPECT_FALSE(kMissing < kTwo || kMissing > kTwo || kMissing <= kTwo || kMissing >= kTwo);
  EXPECT_EQ(kMissing, std::nullopt);
  EXPECT_NE(kMissing, 0);
}

TEST(Maybe, ChoosesAmongWhatIsPresent) {
  EXPECT_EQ(kMissing.value_or(7), 7);
  EXPECT_EQ(Maybe<>(0).or_else(kTwo), 0);
  EXPECT_EQ(least(kTwo, 1), 1);
  EXPECT_EQ(greatest(kTwo, 1), 2);
  EXPECT_EQ(least(kMissing, kTwo), 2);
  EXPECT_EQ(greatest(kTwo, kMissing), 2);
  EXPECT_FALSE(least(kMissing, kMissing));
}

TEST(Maybe, ConvertsWithoutLosingAbsenceOrZero) {
  EXPECT_EQ(Maybe<float>(0.5F).widened(), 0.5);
  EXPECT_FALSE(Maybe<float>().widened());
  EXPECT_EQ(Maybe<>::from(0.0), 0);
  EXPECT_FALSE(Maybe<>::from(std::nullopt));
  EXPECT_EQ(Maybe<>(0).to_optional(), std::optional(0.0));
  EXPECT_FALSE(kMissing.to_optional().has_value());
}

}  // namespace
}  // namespace gputally
