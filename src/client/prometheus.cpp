#include "client/prometheus.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "client/prometheus_faults.hpp"
#include "formats/samples/texts/reply_parser.hpp"

namespace gputally {
namespace {

constexpr std::int64_t kShortestPieceMs = 1'000;
constexpr std::int64_t kMinuteMs = 60'000;
constexpr std::int64_t kFirstPieceMs = 10 * kMinuteMs;
constexpr std::int64_t kLongestPieceMs = kMinuteMs * 60 * 24 * 7;
/// Pieces grow and shrink to keep replies between these, and are halved beyond the limit.
constexpr std::size_t kSmallReplyBytes = 2 * limits::kMiB;
constexpr std::size_t kLargeReplyBytes = 16 * limits::kMiB;
constexpr std::size_t kReplyLimitBytes = 256 * limits::kMiB;
constexpr double kFirstPauseS = 0.25;
constexpr double kLongestPauseS = 30;

/// The server's root, even if the user gave the address of its API or of its query page.
Url root_of(const std::string& text) {
  auto url = parse_url(text);
  if (!url || contains(url->path, "?")) {
    throw UsageError("--prometheus needs the URL of a server, without a query",
                     "Write it as in http://prometheus:9090 or https://example.org/prometheus. In "
                     "a password, write / as %2F.");
  }
  for (const std::string_view ending : {"/", "/graph", "/query", "/api/v1"}) {
    if (url->path.ends_with(ending)) url->path.resize(url->path.size() - ending.size());
  }
  return *url;
}

bool is_range_reply(const HttpReply& reply) {
  const std::string_view head = std::string_view(reply.body).substr(0, 1024);
  return reply.status == 200 && trim(head).starts_with('{') && contains(head, "\"matrix\"");
}

/// With or without a domain. Any mark in a name matches any character, so none needs escaping.
std::string node_matcher(std::vector<std::string> nodes) {
  if (nodes.empty()) return "";
  for (std::string& node : nodes) {
    node.resize(std::min(node.size(), node.find('.')));
    std::ranges::replace_if(node, std::not_fn(is_alphanumeric), '.');
  }
  return fmt::format(",Hostname=~\"(?i)({})([.].*)?\"", fmt::join(nodes, "|"));
}

/// Pulls raw samples with range selectors. `query_range` would fill gaps with stale values.
///
/// A chunk's first record is its piece's first millisecond, and the others are the reply's.
class Puller {
 public:
  Puller(const PrometheusRequest& request, Url root)
      : request_(request),
        root_(std::move(root)),
        first_ms_(std::llround(request.period.begin_s * 1000)),
        end_ms_(std::llround(request.period.end_s * 1000)) {}

  bool read_chunk(std::size_t /*bytes*/, Chunk& chunk) {
    if (first_ms_ > end_ms_ && !has_samples_ && !request_.nodes.empty()) {
      request_.nodes.clear();
      first_ms_ = std::llround(request_.period.begin_s * 1000);
      piece_ms_ = std::min(kFirstPieceMs, longest_piece_ms_);
    }
    if (first_ms_ > end_ms_) {
      if (!has_samples_) explain_no_samples();
      return false;
    }
    std::string body = pull_piece();
    const std::int64_t first_ms = std::exchange(first_ms_, last_ms() + 1);
    resize_piece(body.size());

    reply_records(input_of(std::exchange(body, {}))).read_chunk(kReplyLimitBytes, chunk);
    has_samples_ = has_samples_ || chunk.records.size() > 1;
    const std::string edge = fmt::to_string(first_ms);
    chunk.records.insert(chunk.records.begin(),
                         {.offset = chunk.text().size(), .bytes = edge.size()});
    chunk.append(edge);
    return true;
  }

 private:
  [[nodiscard]] std::int64_t last_ms() const {
    return std::min(end_ms_, first_ms_ + piece_ms_ - 1);
  }

  /// A range holds its left edge in Prometheus 2 but not in 3, so this one reaches beyond the
  /// piece, and the parser drops the excess.
  [[nodiscard]] HttpRequest next_request() const {
    const std::string query =
        fmt::format("{{__name__=~\"{}\"{}}}[{}s]", fmt::join(exporter_metric_names(), "|"),
                    node_matcher(request_.nodes), ((last_ms() - first_ms_) / 1000) + 1);
    Url url = root_;
    url.path += fmt::format("/api/v1/query?query={}&time={:.3f}", percent_encoded(query),
                            static_cast<double>(last_ms()) / 1000);
    return {.url = std::move(url),
            .bearer_token = request_.token,
            .timeout_s = request_.timeout_s,
            .max_bytes = kReplyLimitBytes};
  }

  std::string pull_piece() {
    for (int retries = 0;;) {
      HttpReply reply = http_send(next_request());
      if (is_range_reply(reply)) return std::move(reply.body);
      const PrometheusFault fault = diagnose(reply);
      const bool is_halved = fault.is_worth_halving && halve_piece();
      if (fault.is_worth_retrying && retries < request_.retries) {
        const double pause_s = reply.retry_after_s.value_or(std::ldexp(kFirstPauseS, retries));
        std::this_thread::sleep_for(
            std::chrono::duration<double>(std::min(pause_s, kLongestPauseS)));
        ++retries;
      } else if (fault.is_worth_retrying || !is_halved) {
        const std::string tries = retries > 0 ? fmt::format(" ({} tries)", retries + 1) : "";
        throw Error(fmt::format("{} {}{}", root_.shown(), fault.cause, tries), fault.remedy);
      }
    }
  }

  bool halve_piece() {
    const std::int64_t asked_ms = last_ms() - first_ms_ + 1;
    if (asked_ms <= kShortestPieceMs) return false;
    piece_ms_ = longest_piece_ms_ = std::max(kShortestPieceMs, asked_ms / 2);
    return true;
  }

  void resize_piece(std::size_t reply_bytes) {
    if (reply_bytes < kSmallReplyBytes) piece_ms_ = std::min(2 * piece_ms_, longest_piece_ms_);
    if (reply_bytes > kLargeReplyBytes && piece_ms_ >= 2 * kMinuteMs) piece_ms_ /= 2;
  }

  [[noreturn]] void explain_no_samples() const {
    const TimeZone utc;
    throw Error(fmt::format("{} holds no samples of GPUs from {} until {}", root_.shown(),
                            utc.iso(request_.period.begin_s), utc.iso(request_.period.end_s)),
                "Check that it scrapes dcgm-exporter or `gputally watch`. It keeps 15 days unless "
                "told otherwise; "
                "choose the period with --since and --until.");
  }

  PrometheusRequest request_;
  Url root_;
  /// Of the next piece.
  std::int64_t first_ms_;
  std::int64_t end_ms_;
  std::int64_t piece_ms_ = kFirstPieceMs;
  std::int64_t longest_piece_ms_ = kLongestPieceMs;
  bool has_samples_ = false;
};

void parse_piece(const std::shared_ptr<ReplyParser>& parser, const Chunk& chunk,
                 SampleBatch& batch) {
  parser->set_first_ms(parse_digits(chunk.text_of(chunk.records.front())).value_or(0));
  for (const Chunk::Record& record : std::span(chunk.records).subspan(1))
    parser->add(chunk.text_of(record), record.line, batch);
  parser->flush(batch);
}

}  // namespace

std::string shown_url(const std::string& url) { return root_of(url).shown(); }

SampleReader open_prometheus(const PrometheusRequest& request) {
  if (std::ranges::any_of(request.token, is_blank)) {
    throw UsageError("the token for Prometheus holds a space or a line break",
                     "Set GPUTALLY_PROMETHEUS_TOKEN to the token alone, without the word Bearer.");
  }
  const auto puller = std::make_shared<Puller>(request, root_of(request.url));
  return {.files = {{.format = "prometheus-server"}},
          .read_chunk = std::bind_front(&Puller::read_chunk, puller),
          .make_parser = []() -> ParseSamples {
            return std::bind_front(parse_piece, std::make_shared<ReplyParser>());
          }};
}

}  // namespace gputally
