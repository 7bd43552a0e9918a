#include "service/http/http_server.hpp"

#include <array>
#include <ctime>
#include <deque>
#include <filesystem>
#include <fstream>
#include <future>
#include <optional>
#include <thread>

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.hpp"
#include "client/daemon/daemon_client.hpp"
#include "service/metrics/scrape_endpoint.hpp"

namespace gputally::service {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class Client {
 public:
  /// From 127.0.0.`host`, each of which is another peer.
  explicit Client(std::uint16_t port, std::uint32_t host = 1) {
    const sockaddr_in own{.sin_family = AF_INET,
                          .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK - 1 + host)}};
    EXPECT_EQ(bind(socket_, reinterpret_cast<const sockaddr*>(&own), sizeof own), 0);
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(port),
                              .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK)}};
    const timeval patience{.tv_sec = 30};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { close(socket_); }

  void say(std::string_view text) const { send(socket_, text.data(), text.size(), MSG_NOSIGNAL); }

  void finish_saying() const { shutdown(socket_, SHUT_WR); }

  /// What comes next.
  [[nodiscard]] std::string hear_some() const {
    std::string text(4096, '\0');
    text.resize(std::max<ssize_t>(recv(socket_, text.data(), text.size(), 0), 0));
    return text;
  }

  /// All that comes until the server closes the connection.
  [[nodiscard]] std::string hear() const {
    std::string text;
    std::array<char, 4096> bytes{};
    ssize_t count = 0;
    while ((count = recv(socket_, bytes.data(), bytes.size(), 0)) > 0)
      text.append(bytes.data(), count);
    EXPECT_TRUE(count == 0 || errno == ECONNRESET) << "the connection was left open";
    return text;
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

std::string reply_to(std::uint16_t port, const std::string& text) {
  const Client client(port);
  client.say(text);
  return client.hear();
}

std::vector<Route> routes() {
  const auto query = [](const Request& request) { return Response{.body = "a" + request.query}; };
  const auto large = [](const Request&) { return Response{.body = std::string(16 << 20, 'x')}; };
  const auto echo = [](const Request& request) {
    return Response{.body = request.headers.at("x-word") + request.body};
  };
  return {{.method = "GET", .path = "/a", .answer = query},
          {.method = "GET", .path = "/large", .answer = large},
          {.method = "PUT", .path = "/echo", .answer = echo}};
}

bool comes_true(const std::function<bool()>& condition) {
  const double end_s = monotonic_s() + 30;
  while (!condition() && monotonic_s() < end_s)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return condition();
}

/// Its route `/later` leaves the answers to the test.
class Deferring {
 public:
  explicit Deferring(ServerLimits limits = {})
      : server({.tcp = Address{}},
               {{.method = "GET",
                 .path = "/later",
                 .answer_later =
                     [this](const Request&, Reply reply) {
                       const std::scoped_lock lock(mutex_);
                       replies_.push_back(std::move(reply));
                     }},
                routes().front()},
               limits) {}

  Reply asked_by(const Client& client) {
    client.say("GET /later HTTP/1.1\r\nConnection: close\r\n\r\n");
    EXPECT_TRUE(comes_true([&] {
      const std::scoped_lock lock(mutex_);
      return !replies_.empty();
    }));
    const std::scoped_lock lock(mutex_);
    return std::exchange(replies_, {}).at(0);
  }
  [[nodiscard]] std::uint16_t port() const { return server.address().port; }

 private:
  std::mutex mutex_;
  std::vector<Reply> replies_;

 public:
  HttpServer server;
};

TEST(HttpServer, AnswersByMethodAndPath) {
  const HttpServer server({.tcp = Address{}}, routes());
  const auto ask = [&](const std::string& text) { return reply_to(server.address().port, text); };
  EXPECT_THAT(ask("GET /a?b=c HTTP/1.0\r\n\r\n"), AllOf(HasSubstr(" 200 "), EndsWith("\nab=c")));
  EXPECT_THAT(ask("HEAD /a HTTP/1.0\r\n\r\n"), EndsWith("Content-Length: 1\r\n\r\n"));
  EXPECT_THAT(ask("PUT /echo HTTP/1.0\r\nX-Word: x\r\nContent-Length: 2\r\n\r\nyz"),
              EndsWith("\nxyz"));
  EXPECT_THAT(ask("PUT /echo HTTP/1.0\r\n\r\n"), HasSubstr(" 500 "));
  EXPECT_THAT(ask("GET /b HTTP/1.0\r\n\r\n"), HasSubstr(" 404 "));
  EXPECT_THAT(ask("PUT /a HTTP/1.0\r\n\r\n"), HasSubstr(" 405 "));
  EXPECT_THAT(ask("GET /a?1 HTTP/1.1\r\n\r\nGET /a?2 HTTP/1.1\r\nConnection: close\r\n\r\n"),
              AllOf(HasSubstr("\na1"), EndsWith("\na2")));
}

TEST(HttpServer, RefusesWhatIsGarbledOrTooLarge) {
  const HttpServer server({.tcp = Address{}}, routes(), {.header_bytes = 100, .body_bytes = 10});
  const auto ask = [&](const std::string& text) { return reply_to(server.address().port, text); };
  EXPECT_THAT(ask("hello\r\n\r\n"), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(ask("GET /a HTTP/1.1\r\nA: " + std::string(200, 'a')), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(ask("PUT /echo HTTP/1.1\r\nContent-Length: 11\r\n\r\n"), StartsWith("HTTP/1.1 413"));
}

TEST(HttpServer, SlowClientsKeepOutNoOther) {
  const HttpServer server({.tcp = Address{}}, routes(), {.connections = 4, .timeout_s = 600});
  const std::uint16_t port = server.address().port;
  std::deque<Client> slow;
  for (int i = 0; i < 8; ++i) slow.emplace_back(port).say("GET /a HT");
  slow.emplace_back(port).say("GET /large HTTP/1.1\r\n\r\n");
  EXPECT_THAT(reply_to(port, "GET /a HTTP/1.0\r\n\r\n"), HasSubstr(" 200 "));
  EXPECT_EQ(slow.front().hear(), "");
}

TEST(HttpServer, GivesUpOnARequestThatNeverEnds) {
  const HttpServer server({.tcp = Address{}}, routes(), {.timeout_s = 0.05});
  EXPECT_EQ(reply_to(server.address().port, "GET /a HTTP/1.1\r\n"), "");
}

TEST(HttpServer, ReadsChunksAndGivesLeaveToContinue) {
  const HttpServer server({.tcp = Address{}}, routes());
  const Client client(server.address().port);
  client.say(
      "PUT /echo HTTP/1.1\r\nX-Word: x\r\nExpect: 100-continue\r\nConnection: close\r\n"
      "Transfer-Encoding: chunked\r\n\r\n");
  EXPECT_EQ(client.hear_some(), "HTTP/1.1 100 Continue\r\n\r\n");
  client.say("1\r\ny\r\n1\r\nz\r\n0\r\n\r\n");
  EXPECT_THAT(client.hear(), EndsWith("\nxyz"));
  EXPECT_THAT(
      reply_to(server.address().port, "PUT /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;" +
                                          std::string(100'000, 'a')),
      StartsWith("HTTP/1.1 4"));
}

TEST(HttpServer, AnswersEveryPipelinedRequestInOrder) {
  const HttpServer server({.tcp = Address{}}, routes());
  const Client client(server.address().port);
  std::string requests;
  for (int i = 0; i < 1000; ++i) requests += "GET /a?" + std::to_string(i) + "; HTTP/1.1\r\n\r\n";
  client.say(requests);
  client.finish_saying();
  const std::string heard = client.hear();
  std::size_t at = 0;
  for (int i = 0; i < 1000; ++i) {
    at = heard.find("\na" + std::to_string(i) + ";", at);
    ASSERT_NE(at, std::string::npos) << i;
  }
}

TEST(HttpServer, FillsInPathsAndKeepsHeadersOnTheirLine) {
  const auto answer = [](const Request& request) {
    return Response{.headers = {{"X-Job", request.path_values.at("job")}}};
  };
  const HttpServer server({.tcp = Address{}},
                          {{.method = "GET", .path = "/jobs/{job}/plan", .answer = answer}});
  const auto get = [&](const std::string& path) {
    return reply_to(server.address().port, "GET " + path + " HTTP/1.0\r\n\r\n");
  };
  EXPECT_THAT(get("/jobs/a+b%2F%0D%0Ac/plan"), HasSubstr("\r\nX-Job: a+b/  c\r\n"));
  for (const char* path : {"/jobs//plan", "/jobs/a/b/plan", "/jobs/%/plan", "/jobs/a"})
    EXPECT_THAT(get(path), HasSubstr(" 404 ")) << path;
}

TEST(HttpServer, AnswersLaterFromAnotherThreadAndOnlyOnce) {
  Deferring service;
  const Client client(service.port());
  const Reply reply = service.asked_by(client);
  EXPECT_THAT(reply_to(service.port(), "GET /a HTTP/1.0\r\n\r\n"), HasSubstr(" 200 "));
  EXPECT_TRUE(reply.send({.body = "first"}));
  EXPECT_FALSE(reply.send({.body = "second"}));
  EXPECT_THAT(client.hear(), EndsWith("\nfirst"));

  const Client forgotten(service.port());
  service.asked_by(forgotten);
  EXPECT_THAT(forgotten.hear(), HasSubstr(" 500 "));
}

TEST(HttpServer, TellsARouteThatItsClientHasGoneOrClosedItsHalf) {
  Deferring service;
  const Client half_closed(service.port());
  const Reply late = service.asked_by(half_closed);
  half_closed.finish_saying();

  const Reply reply = service.asked_by(Client(service.port()));
  EXPECT_TRUE(comes_true([&] { return reply.is_abandoned(); }));
  EXPECT_FALSE(reply.send({}));

  EXPECT_THAT(half_closed.hear(), HasSubstr(" 504 "));
  EXPECT_TRUE(late.is_abandoned());
}

TEST(HttpServer, HandlesOutliveTheServer) {
  auto service = std::make_unique<Deferring>();
  const Client client(service->port());
  const Reply reply = service->asked_by(client);
  service.reset();
  EXPECT_FALSE(reply.open_stream().send("1"));
  EXPECT_EQ(client.hear(), "");
}

TEST(HttpServer, StreamsEventsInChunks) {
  Deferring service;
  const Client client(service.port());
  std::optional<EventStream> stream = service.asked_by(client).open_stream();
  EXPECT_THAT(client.hear_some(), AllOf(HasSubstr("text/event-stream"), HasSubstr("no-cache")));
  EXPECT_TRUE(stream->send("a\nb"));
  stream.reset();
  EXPECT_EQ(client.hear(), "11\r\ndata: a\ndata: b\n\n\r\n0\r\n\r\n");
}

TEST(HttpServer, DropsAStreamThatIsNotRead) {
  Deferring service({.timeout_s = 600});
  const Client client(service.port());
  const EventStream stream = service.asked_by(client).open_stream();
  EXPECT_TRUE(comes_true([&] { return !stream.send(std::string(8000, 'x')); }));
  EXPECT_TRUE(comes_true([&] { return service.server.load().streams == 0; }));
}

TEST(HttpServer, BoundsStreamsForEachPeerAndInAll) {
  Deferring service({.streams = 2, .streams_per_peer = 1});
  std::deque<Client> clients;
  std::vector<EventStream> streams;
  const auto open_from = [&](std::uint32_t host) {
    streams.push_back(service.asked_by(clients.emplace_back(service.port(), host)).open_stream());
    return clients.back().hear_some().substr(9, 3);
  };
  EXPECT_EQ(open_from(1), "200");
  EXPECT_EQ(open_from(1), "429");
  EXPECT_EQ(open_from(2), "200");
  EXPECT_EQ(open_from(3), "503");
  clients.pop_front();
  EXPECT_TRUE(comes_true([&] { return service.server.load().streams == 1; }));
  EXPECT_EQ(open_from(3), "200");
}

TEST(HttpServer, APeerWithManyConnectionsTakesNoneFromOthers) {
  const Deferring service({.connections = 4, .timeout_s = 600});
  const Client patient(service.port(), 2);
  std::deque<Client> many;
  for (int i = 0; i < 20; ++i) many.emplace_back(service.port(), 3).say("GET /a HT");
  EXPECT_EQ(many[16].hear(), "");
  patient.say("GET /a HTTP/1.0\r\n\r\n");
  EXPECT_THAT(patient.hear(), HasSubstr(" 200 "));
}

TEST(HttpServer, APeerWhoseConnectionsAreAllBusyKeepsOutNoOther) {
  Deferring service({.connections = 3});
  std::deque<Client> many;
  std::deque<Reply> replies;
  for (int i = 0; i < 3; ++i)
    replies.push_back(service.asked_by(many.emplace_back(service.port(), 2)));
  EXPECT_EQ(Client(service.port(), 2).hear(), "");
  EXPECT_THAT(reply_to(service.port(), "GET /a HTTP/1.0\r\n\r\n"), HasSubstr(" 200 "));
  EXPECT_TRUE(replies.front().is_abandoned());
  EXPECT_FALSE(replies.back().is_abandoned());
}

TEST(HttpServer, RestsWhileThereIsNoDescriptor) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the sanitizers need descriptors of their own";
#endif
  const HttpServer server({.tcp = Address{}}, routes());
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const int next = dup(0);
  close(next);
  // The client takes the last one.
  const rlimit tight{.rlim_cur = static_cast<rlim_t>(next) + 1, .rlim_max = usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &tight);
  const Client client(server.address().port);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  const std::clock_t used = std::clock() - before;
  const std::size_t admitted = server.load().connections;
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_EQ(admitted, 0);
  EXPECT_LT(used, CLOCKS_PER_SEC / 20);
  client.say("GET /a HTTP/1.0\r\n\r\n");
  EXPECT_THAT(client.hear(), HasSubstr(" 200 "));
}

TEST(HttpServer, TakesOverOnlyAStaleSocketAndKnowsItsCaller) {
  const std::string path = testing::TempDir() + "gputally-" + std::to_string(getpid()) + ".sock";
  const Listening listening{.socket = UnixSocket{.path = path, .mode = 0640}};
  std::ofstream(path) << "precious";
  EXPECT_THROW(HttpServer(listening, {}), Error);
  EXPECT_EQ(std::filesystem::file_size(path), 8);
  std::filesystem::remove(path);

  ASSERT_EQ(mknod(path.c_str(), S_IFSOCK | 0600, 0), 0);
  {
    const auto who = [](const Request& request) {
      const Credentials& caller = request.peer.credentials.value();
      return Response{.body = std::to_string(caller.pid) + " " + std::to_string(caller.uid)};
    };
    const HttpServer server(listening, {{.method = "GET", .path = "/who", .answer = who}});
    EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms{0640});
    EXPECT_THROW(HttpServer(listening, {}), Error);
    DaemonClient client({.socket_path = path});
    EXPECT_EQ(client.send({.path = "/who", .timeout_s = 30}).body,
              std::to_string(getpid()) + " " + std::to_string(getuid()));
    EXPECT_THAT(client.failure(client.send({.path = "/other", .timeout_s = 30})).what(),
                EndsWith("answered 404: There is nothing at this path."));
  }
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST(DaemonClient, CanBeCancelledWhileItWaits) {
  Deferring service;
  DaemonClient client(daemon_at(service.server.address().shown()));
  auto reply = std::async([&] { return client.send({.path = "/later", .timeout_s = 600}); });
  EXPECT_TRUE(comes_true([&] { return service.server.load().connections == 1; }));
  client.cancel();
  EXPECT_EQ(reply.get().outcome, HttpReply::Outcome::kInterrupted);
}

TEST(ScrapeEndpoint, ServesNothingStale) {
  ScrapeEndpoint endpoint({});
  const std::string url = endpoint.url();
  const auto port = static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1)));
  endpoint.publish("a 1\n", 600);
  EXPECT_THAT(reply_to(port, "GET /metrics HTTP/1.0\r\n\r\n"), EndsWith("\r\na 1\n"));
  endpoint.publish("a 2\n", 0);
  EXPECT_THAT(reply_to(port, "GET /metrics HTTP/1.0\r\n\r\n"), HasSubstr(" 503 "));
}

}  // namespace
}  // namespace gputally::service
