#include "service/http/address.hpp"

#include <gtest/gtest.h>

namespace gputally::service {
namespace {

TEST(Address, IsOnLoopbackUnlessAHostIsGiven) {
  EXPECT_EQ(parse_address("9410")->shown(), "127.0.0.1:9410");
  EXPECT_EQ(parse_address(":9410")->shown(), "127.0.0.1:9410");
  EXPECT_EQ(parse_address("0.0.0.0:1")->shown(), "0.0.0.0:1");
  EXPECT_EQ(parse_address("[::1]:2")->host, "::1");
  for (const char* bad : {"", "host", "65536", "-1", "::1:80", "a:b", "[]:1", "http://127.0.0.1:1"})
    EXPECT_FALSE(parse_address(bad)) << bad;
}

TEST(Loopback, IsWhatNoOtherMachineCanReach) {
  for (const char* own : {"1", "127.0.0.2:1", "localhost:1", "[::1]:1"})
    EXPECT_TRUE(parse_address(own)->is_loopback()) << own;
  for (const char* open : {"0.0.0.0:1", "[::]:1", "127.example.org:1"})
    EXPECT_FALSE(parse_address(open)->is_loopback()) << open;
}

}  // namespace
}  // namespace gputally::service
