#include "service/metrics/pushgateway.hpp"

#include <gtest/gtest.h>

namespace gputally::service {
namespace {

// The encodings are those of coreutils' basenc.
TEST(Pushgateway, EncodesWhatAPathCannotHold) {
  EXPECT_EQ(group_path({{"job", "clean"}, {"path", "/var/tmp"}}),
            "/metrics/job/clean/path@base64/L3Zhci90bXA");
  EXPECT_EQ(group_path({{"a", ""}, {"b", ".."}, {"instance", "n-1.x"}}),
            "/metrics/job/gputally/a@base64/=/b@base64/Li4/instance/n-1.x");
}

}  // namespace
}  // namespace gputally::service
