#pragma once

#include <mutex>
#include <string>

#include "service/http/http_server.hpp"

namespace gputally::service {

/// Serves at `/metrics` what it was last given, and 503 once that is too old to pass for the
/// present.
class ScrapeEndpoint {
 public:
  explicit ScrapeEndpoint(const Address& address);

  void publish(std::string text, double fresh_for_s);
  [[nodiscard]] std::string url() const;

 private:
  [[nodiscard]] Response metrics() const;

  mutable std::mutex mutex_;
  std::string text_;
  double fresh_until_s_ = 0;
  HttpServer server_;
};

}  // namespace gputally::service
