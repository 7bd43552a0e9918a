#pragma once

#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "service/http/http_server.hpp"

namespace gputally::service {

/// Serves at `/metrics` what it was last given, and 503 once that is too old to pass for the
/// present.
class ScrapePage {
 public:
  void publish(std::string text, double fresh_for_s);
  /// They refer to this page.
  [[nodiscard]] std::vector<Route> routes() const;

 private:
  [[nodiscard]] Response metrics() const;

  mutable std::mutex mutex_;
  std::string text_;
  double fresh_until_s_ = 0;
};

/// A `ScrapePage` on a server of its own.
class ScrapeEndpoint {
 public:
  explicit ScrapeEndpoint(const Address& address);

  void publish(std::string text, double fresh_for_s) {
    page_.publish(std::move(text), fresh_for_s);
  }
  [[nodiscard]] std::string url() const;

 private:
  ScrapePage page_;
  HttpServer server_;
};

}  // namespace gputally::service
