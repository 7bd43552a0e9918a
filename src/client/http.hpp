#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/maybe.hpp"
#include "client/url.hpp"

namespace gputally {

struct HttpRequest {
  Url url;
  /// Takes the place of the URL's credentials.
  std::string bearer_token;
  double timeout_s = 0;
  /// Of the reply.
  std::size_t max_bytes = 0;
  std::string method = "GET";
  std::string content_type;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
  /// A key that is in the headers or the query, and so may be echoed.
  std::string secret;
};

struct HttpReply {
  enum class Outcome : std::uint8_t {
    kAnswered,
    kUnreachable,
    kUntrusted,    ///< TLS failed, or the certificate did.
    kInterrupted,  ///< Timed out, or broken off.
    kTooLarge,
  };

  Outcome outcome = Outcome::kAnswered;
  int status = 0;
  /// Unless the status is 200, any secret that it echoes is blotted out.
  std::string body;
  /// Where a redirect that was not followed leads, fit to be shown.
  std::string location;
  Maybe<> retry_after_s;

  [[nodiscard]] bool is_success() const {
    return outcome == Outcome::kAnswered && status / 100 == 2;
  }
};

/// To one server, and kept between requests. Of a request's URL it uses the path and credentials.
class HttpConnection {
 public:
  struct Server {
    std::string origin;
    /// Takes the place of `origin`.
    std::string socket_path;
    /// Takes the place of the system's authorities.
    std::string ca_file;
    bool keeps_alive = true;
  };
  /// Returns whether to go on.
  using Receiver = std::function<bool(std::string_view)>;

  explicit HttpConnection(Server server);
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  ~HttpConnection();

  /// With `receive`, the body of a success goes there as it comes, without a limit, and the
  /// time-out is for each silence.
  HttpReply send(const HttpRequest& request, const Receiver& receive = nullptr);
  /// From any thread. It holds for every later request too.
  void cancel();

 private:
  class Link;
  void leave_link_to_parent();

  Server server_;
  std::unique_ptr<Link> link_;
};

/// Follows redirects within the URL's origin only, so that secrets reach no other. Unless the
/// method is GET, it follows only those that keep the method.
HttpReply http_send(const HttpRequest& request);

/// `text` with stars for every secret of the request.
std::string without_secrets(const HttpRequest& request, std::string text);

}  // namespace gputally
