#include <tuple>

#include <gmock/gmock.h>

#include "service/http/message.hpp"
#include "support/http_refusal.hpp"

namespace gputally::service {
namespace {

TEST(Query, DecodesAndRefuses) {
  const Query query("ids=0%2C2&on=true&n=-3&word=a+b%21", {"ids", "on", "n", "word", "other"});
  EXPECT_THAT(query.indices("ids"), testing::ElementsAre(0, 2));
  EXPECT_TRUE(query.flag("on"));
  EXPECT_EQ(query.integer("n", -3, 0), -3);
  EXPECT_EQ(query.text("word"), "a b!");
  EXPECT_FALSE(query.has("other"));
  for (const char* bad :
       {"", "b=1", "a=1&a=1", "a=%1", "a=%-1", "a=", "a=1,", "a=-1", "a=1.5", "a=99999999999"}) {
    EXPECT_THAT(refusal_of([&] { std::ignore = Query(bad, {"a"}).indices("a"); }),
                testing::StartsWith("400"))
        << bad;
  }
  EXPECT_THROW(std::ignore = Query("a=nan", {"a"}).number("a"), HttpError);
}

}  // namespace
}  // namespace gputally::service
