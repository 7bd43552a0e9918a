#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "service/http/message.hpp"

/// Answers that are given later. Any thread may use these handles and their copies, also after the
/// server has ended, and no call waits for the client.
namespace gputally::service {

class Exchange;

/// Server-sent events. The stream ends with its last handle, and what has been sent still leaves.
class EventStream {
 public:
  explicit EventStream(std::shared_ptr<Exchange> exchange) : exchange_(std::move(exchange)) {}

  /// Sends `data: DATA`, a line for each of its lines. False once the stream has ended: the client
  /// has gone, or was dropped for falling `ServerLimits::stream_bytes` behind.
  bool send(std::string_view data) const;  // NOLINT(modernize-use-nodiscard): `is_open` tells too
  [[nodiscard]] bool is_open() const;

 private:
  std::shared_ptr<Exchange> exchange_;
};

/// The answer that one request is owed. If its last handle ends without one, the status is 500.
class Reply {
 public:
  explicit Reply(std::shared_ptr<Exchange> exchange) : exchange_(std::move(exchange)) {}

  /// Only the first answer counts. False if this was not it, or if the client has gone.
  bool send(Response response) const;  // NOLINT(modernize-use-nodiscard): few callers care
  /// Answers with a stream. Past the limits on streams the answer is 429 or 503, and the stream
  /// that is returned has ended.
  [[nodiscard]] EventStream open_stream() const;

  /// Whether the client has gone.
  [[nodiscard]] bool is_abandoned() const;

 private:
  std::shared_ptr<Exchange> exchange_;
};

}  // namespace gputally::service
