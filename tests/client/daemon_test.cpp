#include <cstdlib>

#include <gmock/gmock.h>

#include "client/daemon/daemon_client.hpp"
#include "client/daemon/daemon_replies.hpp"
#include "client/daemon/event_reader.hpp"

namespace gputally {
namespace {

TEST(DaemonAddress, IsASocketOrAHostWithADefaultPort) {
  EXPECT_EQ(daemon_at("./d.sock").socket_path, "./d.sock");
  EXPECT_EQ(daemon_at("node1").origin, "http://node1:4938");
  EXPECT_EQ(daemon_at("[::1]").origin, "http://[::1]:4938");
  EXPECT_EQ(daemon_at("https://node1:7/").origin, "https://node1:7");
  for (const char* bad : {"", "a b", "node1:0", "ftp://a", "http://a/b", "user:secret@node1"})
    EXPECT_THROW(daemon_at(bad), Error) << bad;
}

TEST(Url, ANameThatOnlyBeginsLikeLoopbackIsAnotherMachine) {
  for (const char* own :
       {"http://localhost", "http://127.0.0.2:80", "https://[::1]", "http://[::1]:1"})
    EXPECT_TRUE(is_loopback_host(host_of(own))) << own;
  for (const char* other : {"http://localhost.example", "http://127.example:80", "http://[::10]"})
    EXPECT_FALSE(is_loopback_host(host_of(other))) << other;
}

TEST(DaemonAddress, IsFoundByOurVariablesAndThenByZeuss) {
  const std::vector<const char*> names{"ZEUSD_HOST_PORT", "ZEUSD_SOCK_PATH", "GPUTALLYD_ADDRESS",
                                       "GPUTALLYD_SOCKET"};
  setenv("GPUTALLY_SYSTEM_ROOT", "/no-such-root", 1);
  for (const char* name : names) unsetenv(name);
  EXPECT_FALSE(find_daemon());
  for (const char* name : names) {
    setenv(name, "a:1", 1);
    EXPECT_EQ(find_daemon()->named_by, name);
  }
  for (const char* name : names) unsetenv(name);
  unsetenv("GPUTALLY_SYSTEM_ROOT");
}

TEST(EventReader, FindsTheSameEventsHoweverTheBytesAreCut) {
  const std::string_view bytes =
      ": hello\n\ndata: 1\n\nid: 7\r\ndata:2\r\ndata: 3\r\n\r\ndata: 4\n";
  for (std::size_t size = 1; size <= bytes.size(); ++size) {
    EventReader reader;
    std::vector<std::string> events;
    for (std::size_t at = 0; at < bytes.size(); at += size) {
      reader.read(bytes.substr(at, size), [&](std::string_view data) {
        events.emplace_back(data);
        return true;
      });
    }
    EXPECT_THAT(events, ::testing::ElementsAre("1", "2\n3"));
  }
  EXPECT_FALSE(EventReader().read(std::string(100'000, 'x'), nullptr));
}

TEST(DaemonReplies, TakeNoNullOrOddShapeForAFigure) {
  EXPECT_EQ(devices_in(R"({"timestamp_ms":1,"power_mw":{"2":75000}})")->at(2).at("power_mw"),
            75000);
  EXPECT_TRUE(devices_in(R"({"0":{"a":null,"b":"1","c":-1}})")->at(0).empty());
  for (const std::string& bad : {std::string("[1]"), std::string(R"({"x":{}})"), std::string(),
                                 std::string(100'000, '[') + std::string(100'000, ']')}) {
    EXPECT_FALSE(devices_in(bad));
    EXPECT_FALSE(discovery_in(bad));
  }
  EXPECT_EQ(complaint_in(R"({"errors":{"0":"no","1":"nor"}})"), "device 0: no; device 1: nor");
  EXPECT_EQ(complaint_in("plain\n"), "plain");
}

}  // namespace
}  // namespace gputally
