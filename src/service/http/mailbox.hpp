#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "service/http/reply.hpp"

namespace gputally::service {

/// Where any thread leaves the answer to one request, for its connection to collect.
class Mailbox {
 public:
  /// Called from any thread, with the mailbox locked, and never after `detach`.
  struct Hooks {
    std::function<void()> wake;
    /// Takes one of the places for streams, or gives the refusal.
    std::function<std::optional<Response>()> claim_stream;
  };

  enum class State : std::uint8_t {
    kOwed,
    kAnswered,
    kStreaming,
    kStreamClosed,
    kOverrun,  ///< The stream's reader fell too far behind.
    kAbandoned,
  };

  struct Mail {
    State state = State::kOwed;
    std::optional<Response> response;
    std::string events;
  };

  Mailbox(Hooks hooks, std::size_t most_event_bytes)
      : hooks_(std::move(hooks)), most_event_bytes_(most_event_bytes) {}

  /// For the route. The connection must not keep it, since its end is an answer.
  static Reply reply_to(std::shared_ptr<Mailbox> mailbox);

  bool answer(Response response);
  void open_stream();
  bool add_event(std::string_view data);
  void close_stream();
  [[nodiscard]] State state() const;

  Mail collect();
  /// The connection will collect no more.
  void detach();

 private:
  mutable std::mutex mutex_;
  Hooks hooks_;
  std::size_t most_event_bytes_;
  Mail mail_;
};

}  // namespace gputally::service
