#include "service/metrics/pushgateway.hpp"

#include <utility>

#include <fmt/format.h>
#include <jwt-cpp/base.h>

#include "base/error.hpp"
#include "base/quiet_thread.hpp"
#include "base/text.hpp"
#include "client/http.hpp"
#include "service/http/message.hpp"

namespace gputally::service {
namespace {

constexpr double kTimeoutS = 5;
constexpr std::size_t kMostReplyBytes = 65'536;

/// Of RFC 4648, section 5. The gateway takes a lone `=` for an empty value.
std::string base64url(std::string_view bytes) {
  using Alphabet = jwt::alphabet::base64url;
  if (bytes.empty()) return "=";
  return jwt::base::trim<Alphabet>(jwt::base::encode<Alphabet>(std::string(bytes)));
}

/// A gateway reads even an encoded `/` as the end of a value.
std::string path_of(std::string_view label, std::string_view value) {
  const bool is_plain =
      !value.empty() && is_alphanumeric(value.front()) && percent_encoded(value) == value;
  return is_plain ? fmt::format("/{}/{}", label, value)
                  : fmt::format("/{}@base64/{}", label, base64url(value));
}

/// Empty if the gateway took the text.
std::string send(const Url& group, std::string text) {
  HttpRequest request{.url = group, .timeout_s = kTimeoutS, .max_bytes = kMostReplyBytes};
  request.method = "PUT";
  request.content_type = kScrapeType;
  request.body = std::move(text);
  const HttpReply reply = http_send(request);
  if (reply.is_success()) return {};
  if (reply.outcome == HttpReply::Outcome::kUntrusted) return "its certificate is not trusted";
  if (reply.outcome != HttpReply::Outcome::kAnswered) return "it does not answer";
  return fmt::format("it answers {} '{}'", reply.status, excerpt(trim(reply.body), 200));
}

}  // namespace

std::string group_path(std::map<std::string, std::string> key) {
  const auto job = key.extract("job");
  std::string path = "/metrics" + path_of("job", job ? job.mapped() : "gputally");
  for (const auto& [label, value] : key) path += path_of(label, value);
  return path;
}

Url gateway_url(const std::string& text) {
  auto url = parse_url(contains(text, "://") ? text : "http://" + text);
  if (!url || contains(url->path, "?") || contains(url->path, "/metrics/job")) {
    throw UsageError(
        "--push needs the URL of a Pushgateway, without a group or a query",
        "Write it as in http://gateway:9091, and name the group with --label job=NAME.");
  }
  for (const std::string_view ending : {"/", "/metrics"}) {
    if (url->path.ends_with(ending)) url->path.resize(url->path.size() - ending.size());
  }
  return *url;
}

Pusher::Pusher(Url gateway, const std::map<std::string, std::string>& key)
    : shown_url_(gateway.shown()) {
  gateway.path += group_path(key);
  thread_ = quiet_thread([this, group = std::move(gateway)] { run(group); });
}

void Pusher::push(std::string text) {
  const std::scoped_lock lock(mutex_);
  pending_ = std::move(text);
  changed_.notify_all();
}

void Pusher::finish() {
  {
    const std::scoped_lock lock(mutex_);
    is_finishing_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

std::optional<Warning> Pusher::warning() const {
  const std::scoped_lock lock(mutex_);
  if (fault_.empty()) return std::nullopt;
  return Warning{
      .id = "push-failed",
      .text = fmt::format("Cannot push to {}: {}.", shown_url_, fault_),
      .remedy = "Check the gateway. Energy is a total, so a later push makes up for it."};
}

void Pusher::run(const Url& group) {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return pending_ || is_finishing_; });
    if (!pending_) return;
    std::string text = *std::exchange(pending_, std::nullopt);
    lock.unlock();
    std::string fault = send(group, std::move(text));
    lock.lock();
    fault_ = std::move(fault);
  }
}

}  // namespace gputally::service
