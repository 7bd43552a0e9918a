#include "service/metrics/scrape_endpoint.hpp"

#include <utility>

#include "base/system.hpp"

namespace gputally::service {
namespace {

Response signpost(const Request& /*request*/) {
  return {.body = "gputally serves its metrics at /metrics.\n"};
}

}  // namespace

void ScrapePage::publish(std::string text, double fresh_for_s) {
  const std::scoped_lock lock(mutex_);
  text_ = std::move(text);
  fresh_until_s_ = monotonic_s() + fresh_for_s;
}

std::vector<Route> ScrapePage::routes() const {
  return {{.method = "GET", .path = "/", .answer = signpost},
          {.method = "GET", .path = "/metrics", .answer = [this](const Request& /*request*/) {
             return metrics();
           }}};
}

Response ScrapePage::metrics() const {
  const std::scoped_lock lock(mutex_);
  if (monotonic_s() >= fresh_until_s_)
    return {.status = 503, .body = "There are no recent readings. Is the output being read?\n"};
  return {.content_type = std::string(kScrapeType), .body = text_};
}

ScrapeEndpoint::ScrapeEndpoint(const Address& address)
    : server_({.tcp = address}, page_.routes()) {}

std::string ScrapeEndpoint::url() const {
  return "http://" + server_.address().shown() + "/metrics";
}

}  // namespace gputally::service
