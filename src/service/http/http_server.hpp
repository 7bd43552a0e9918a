#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "service/http/address.hpp"
#include "service/http/message.hpp"
#include "service/http/reply.hpp"

namespace gputally::service {

/// A socket that nobody listens on is replaced. A live one, or another kind of file, never is.
/// Its folder is made if need be, and the socket is removed when the server ends.
struct UnixSocket {
  std::string path;
  mode_t mode = 0666;
  std::optional<uid_t> owner;
  std::optional<gid_t> group;
};

/// Files in PEM. The protocol is TLS 1.2 or later.
struct Tls {
  std::string certificate_file;
  std::string key_file;
};

/// Where to listen: one of the two, or both.
struct Listening {
  std::optional<UnixSocket> socket;
  std::optional<Address> tcp;
  /// For `tcp`.
  std::optional<Tls> tls;
};

/// Has one of the two functions. They run on the server's one thread, so they must not wait. If
/// they throw anything but `HttpError`, the status is 500. A route for GET answers HEAD too.
struct Route {
  std::string method;
  /// A part such as `{id}` stands for any one part. The first route that fits is taken.
  std::string path;
  std::function<Response(const Request&)> answer;
  /// The request lasts only as long as the call.
  std::function<void(const Request&, Reply)> answer_later;
};

/// A peer is a user on a Unix socket, and an address over TCP.
struct ServerLimits {
  /// One more closes a connection of the peer that has the most: the one that has been idle longest
  /// or, for a peer that has fewer, a busy one. Failing that, the newcomer is closed. It is lowered
  /// to three quarters of the descriptors that the process may open.
  std::size_t connections = 512;
  std::size_t connections_per_peer = 256;
  std::size_t streams = 256;
  std::size_t streams_per_peer = 128;
  std::uint32_t header_bytes = 8192;
  std::size_t body_bytes = 65'536;
  /// How far a stream's reader may fall behind, besides what the kernel holds.
  std::size_t stream_bytes = 32'768;
  /// For a request to come once it has begun, and for a response or an event to leave.
  double timeout_s = 10;
  /// For a kept connection's next request to begin.
  double idle_s = 75;
};

/// Raises this process's limit, since each connection takes one.
void allow_many_descriptors();

/// Serves HTTP/1.1 on a thread of its own for as long as it lives. Declare it after what its routes
/// use, so that it ends first.
class HttpServer {
 public:
  /// Throws `Error` if it cannot listen there.
  HttpServer(const Listening& listening, std::vector<Route> routes, ServerLimits limits = {});
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  /// With the port that it has. Only if it listens on TCP.
  [[nodiscard]] const Address& address() const;

  struct Load {
    std::size_t connections = 0;
    std::size_t streams = 0;
  };
  [[nodiscard]] Load load() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace gputally::service
