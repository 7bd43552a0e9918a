#include <algorithm>
#include <atomic>
#include <mutex>
#include <random>
#include <thread>

#include <gputally/work_counter.hpp>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.hpp"
#include "client/work/tally.hpp"
#include "support/held_port.hpp"

namespace gputally::work {
namespace {

Page page_of(std::string_view text, std::string_view metric = "") {
  return read_page(text, parse_selector(metric).value());
}

double sum_of(const Page& page) {
  double sum = 0;
  for (const auto& [series, value] : page.by_series) sum += value;
  return sum;
}

Page tokens(double count, Maybe<> started_s = {}) {
  return {.metric = "t", .by_series = {{"t", count}}, .process_start_unix_s = started_s};
}

Tally tally_from_100(bool is_local = true) {
  return Tally({.begin_s = 100, .longest_step_s = 3, .is_local = is_local});
}

constexpr std::string_view kVllm = R"(# TYPE vllm:generation_tokens_total counter
vllm:prompt_tokens_total{engine="0",model_name="a"} 7.0
vllm:generation_tokens_total{engine="0",model_name="a"} 1.5e+03
vllm:generation_tokens_total{engine="1",model_name="b \"x\", }"} 20.0
vllm:generation_tokens_created{engine="0",model_name="a"} 1.7e+09
)";

TEST(WorkPage, KnowsEachServersTokens) {
  EXPECT_EQ(sum_of(page_of(kVllm)), 1520);
  EXPECT_EQ(sum_of(page_of("sglang:generation_tokens_total{model_name=\"m\"} 9.0\n")), 9);
  EXPECT_EQ(sum_of(page_of("tgi_request_generated_tokens_bucket{le=\"+Inf\"} 2\n"
                           "tgi_request_generated_tokens_sum 750\n"
                           "tgi_request_generated_tokens_count 2\n")),
            750);
}

TEST(WorkPage, MatchesLabels) {
  EXPECT_EQ(sum_of(page_of(kVllm, R"({model_name="a"})")), 1500);
  EXPECT_EQ(sum_of(page_of(kVllm, R"({ engine != "0" , other="" })")), 20);
  EXPECT_EQ(sum_of(page_of(kVllm, R"({model_name="b \"x\", }"})")), 20);
  EXPECT_EQ(sum_of(page_of(kVllm, "vllm:prompt_tokens_total")), 7);
  EXPECT_EQ(page_of(kVllm, R"({engine="2"})").metric, "");
  for (const char* bad : {"a{", "a{b}", "a{b=c}", R"(a{b=~"c"})", R"(a{b="c"d="e"})", "sum(a)"})
    EXPECT_FALSE(parse_selector(bad)) << bad;
}

TEST(WorkPage, RefusesWhatIsNoCount) {
  EXPECT_NE(page_of("<html>\n<p>Welcome</p>\n").fault, "");
  EXPECT_NE(page_of("# TYPE queue gauge\nqueue 3\n", "queue").fault, "");
  EXPECT_NE(page_of("t{a=\"b\"} NaN\n", "t").fault, "");
  EXPECT_NE(page_of("t -1\n", "t").fault, "");
  std::string many;
  for (std::size_t i = 0; i <= kMostSeries; ++i) many += "t{i=\"" + std::to_string(i) + "\"} 1\n";
  EXPECT_NE(page_of(many, "t").fault, "");
}

TEST(WorkTally, CountsFromWhatARunningServerFirstShows) {
  Tally tally = tally_from_100();
  EXPECT_FALSE(tally.total());
  tally.add_page(100, tokens(5000));
  tally.add_page(102, tokens(5200));
  EXPECT_EQ(tally.total(), 200);
  EXPECT_EQ(tally.between(100.5, 101), 50);
  EXPECT_FALSE(tally.between(90, 101));
  EXPECT_FALSE(tally.between(101, 103));
}

TEST(WorkTally, CountsAllOfAServerThatStartsLaterAndGoes) {
  Tally tally = tally_from_100();
  tally.add_refusal(150);
  tally.add_page(151, tokens(30));
  tally.add_page(152, tokens(80));
  tally.add_refusal(153);
  EXPECT_EQ(tally.between(100, 160), 80);
  EXPECT_EQ(tally.between(100, 150), 0);
  EXPECT_FALSE(tally.between(155, 160));
  tally.add_failure();
  EXPECT_FALSE(tally.between(100, 160));
}

TEST(WorkTally, DoesNotClaimThePastOfAServerThatWasOnlyOutOfReach) {
  for (const auto& [is_local, started_s] : {std::pair(false, Maybe<>{}), {true, 20}}) {
    Tally tally = tally_from_100(is_local);
    tally.add_refusal(100);
    tally.add_page(110, tokens(1e6, started_s));
    tally.add_page(111, tokens(1e6 + 5, started_s));
    EXPECT_FALSE(tally.between(100, 111));
    EXPECT_EQ(tally.between(110, 111), 5);
  }
}

TEST(WorkTally, ASeriesCountsFromItsBirthAndSurvivesAnAbsence) {
  Tally tally = tally_from_100();
  tally.add_page(100, {});
  tally.add_page(101, {});
  EXPECT_FALSE(tally.between(100, 101));
  tally.add_page(102, tokens(40));
  tally.add_page(103, {});
  tally.add_page(104, tokens(45));
  EXPECT_EQ(tally.between(100, 104), 45);
}

TEST(WorkTally, GoesOnAfterResets) {
  Tally tally = tally_from_100();
  tally.add_page(100, tokens(500, 10));
  tally.add_page(101, tokens(7, 10));
  tally.add_page(103, tokens(90, 102));
  EXPECT_EQ(tally.total(), 7 + 90);
  EXPECT_EQ(tally.resets(), 2);
}

TEST(WorkTally, DoesNotGuessWithinAnOutage) {
  Tally tally = tally_from_100();
  tally.add_page(100, tokens(0));
  tally.add_failure();
  tally.add_page(200, tokens(1000));
  EXPECT_FALSE(tally.between(120, 200));
  EXPECT_EQ(tally.between(100, 200), 1000);
}

TEST(WorkTally, StaysSmallAndRightOverLongRuns) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the test is to be repeatable
  std::minstd_rand random(1);
  Tally tally({.begin_s = 0, .longest_step_s = 3, .most_points = 2048});
  std::vector<double> truth{0};
  for (int second = 0; second <= 50'000; ++second) {
    tally.add_page(second, tokens(truth.back()));
    truth.push_back(truth.back() + static_cast<double>(random() % 100));
  }
  EXPECT_LE(tally.points(), 2048U);
  EXPECT_EQ(tally.between(0, 50'000), truth[50'000]);
  EXPECT_EQ(tally.between(49'990, 49'995), truth[49'995] - truth[49'990]);
  const double long_ago = truth[50'000] - truth[5'000];
  EXPECT_NEAR(tally.between(5'000, 50'000).value_or(0), long_ago, 0.01 * long_ago);
  EXPECT_FALSE(tally.between(5'000, 5'005));
}

/// Holds a port on loopback, and refuses connections until it is started and after it is stopped.
class MockServer {
 public:
  MockServer() {
    port_.share_with(socket_);
    url = port_.shown();
  }
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;
  ~MockServer() {
    stop();
    close(socket_);
  }

  /// Connections are made, and then hear nothing.
  void hang() const { listen(socket_, 16); }
  void start() {
    hang();
    thread_ = std::thread([this] {
      for (int peer = 0; (peer = accept(socket_, nullptr, nullptr)) >= 0; close(peer)) answer(peer);
    });
  }
  void stop() {
    shutdown(socket_, SHUT_RDWR);
    if (thread_.joinable()) thread_.join();
  }

  std::string url;
  std::atomic<int> count = 0;
  std::atomic<std::size_t> padding_bytes = 0;

 private:
  void answer(int peer) const {
    std::string request(4096, '\0');
    if (recv(peer, request.data(), request.size(), 0) <= 0) return;
    const std::string body = "vllm:generation_tokens_total{engine=\"0\"} " + std::to_string(count) +
                             "\n" + std::string(padding_bytes, '\n');
    const std::string reply = std::string("HTTP/1.1 ") +
                              (request.starts_with("GET /metrics ") ? "200 OK" : "404 Not Found") +
                              "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" +
                              body;
    // A process that is stopped and continued sends only a part.
    for (std::string_view rest = reply; !rest.empty();) {
      const ssize_t sent = send(peer, rest.data(), rest.size(), MSG_NOSIGNAL);
      if (sent <= 0) return;
      rest.remove_prefix(static_cast<std::size_t>(sent));
    }
  }

  /// A socket that has listened gives up its port when it is shut down.
  testing::HeldPort port_;
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
  std::thread thread_;
};

std::optional<double> since(const WorkCounter& counter, double begin_s) {
  return counter.between(begin_s, unix_now_s());
}

std::string first_warning(const WorkCounter& counter) {
  const auto warnings = counter.warnings();
  return warnings.empty() ? "" : warnings.front().id + ": " + warnings.front().text;
}

TEST(WorkCounter, FollowsAServerFromBeforeItsStartUntilAfterItsEnd) {
  MockServer server;
  const WorkCounter counter({.url = server.url, .interval_s = 60, .timeout_s = 30});
  const double begin_s = unix_now_s();
  EXPECT_FALSE(since(counter, begin_s));
  EXPECT_TRUE(first_warning(counter).starts_with("work-server-silent"));

  server.count = 250;
  server.start();
  EXPECT_GT(since(counter, begin_s), 0);
  EXPECT_EQ(counter.total(), 250);
  EXPECT_EQ(counter.metric(), "vllm:generation_tokens_total");
  EXPECT_EQ(first_warning(counter), "");

  server.stop();
  const Measurement window{.begin_unix_s = begin_s, .elapsed_s = unix_now_s() - begin_s};
  EXPECT_EQ(counter.with_units(window).units, 250);
  EXPECT_TRUE(first_warning(counter).starts_with("work-server-gone"));
}

TEST(WorkCounter, SaysWhyThereIsNoCount) {
  const auto why = [](const WorkCounterOptions& options) {
    const WorkCounter counter(options);
    EXPECT_FALSE(since(counter, unix_now_s()));
    return first_warning(counter);
  };
  const MockServer hung;
  hung.hang();
  EXPECT_TRUE(why({.url = hung.url, .timeout_s = 0.05}).ends_with("time, so the work is unknown."));
  MockServer server;
  server.start();
  EXPECT_EQ(why({.url = "user:secret@" + server.url + "/other", .timeout_s = 30}),
            "work-server-silent: http://" + server.url +
                "/other answers with status 404, so the work is unknown.");
  EXPECT_TRUE(why({.url = server.url, .metric = "typo", .timeout_s = 30})
                  .starts_with("work-counter-absent"));
  server.padding_bytes = 17 << 20;
  EXPECT_NE(why({.url = server.url, .timeout_s = 30}).find("over 16 MiB"), std::string::npos);
}

TEST(WorkCounter, RefusesImpossibleOptions) {
  const MockServer server;
  EXPECT_THROW(WorkCounter({.url = ""}), Error);
  EXPECT_THROW(WorkCounter({.url = server.url, .metric = "rate(a[1m])"}), Error);
  EXPECT_THROW(WorkCounter({.url = server.url, .interval_s = 0}), Error);
}

TEST(WorkCounter, IsHarmlessInAForkedChild) {
  const MockServer server;
  std::optional<WorkCounter> counter(std::in_place, WorkCounterOptions{.url = server.url});
  const pid_t child = fork();
  if (child == 0) {
    const bool has_count = since(*counter, unix_now_s()).has_value();
    counter.reset();
    _exit(has_count ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace gputally::work
