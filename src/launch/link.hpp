#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "launch/descriptor.hpp"

namespace gputally::launch {

/// Whole messages between two of gputally's processes on one machine. No call waits for ever or
/// raises a signal, and none but `pair` throws for a fault of the system.
class Link {
 public:
  Link() = default;
  explicit Link(Descriptor socket) : socket_(std::move(socket)) {}
  static std::pair<Link, Link> pair();

  /// `enclosed` reaches the other process as a link of its own. A failure shows on its side.
  void send(std::string_view message, const Link* enclosed = nullptr) const;
  /// Nothing if the other side has gone, or is silent for so long.
  std::optional<std::string> receive(double wait_s, Link* enclosed = nullptr) const;
  /// Whether there is a message, or the other side has gone.
  [[nodiscard]] bool has_news(double wait_s = 0) const {
    return wait_for_input({socket_.number()}, wait_s);
  }

  template <typename Plain>
    requires std::is_trivially_copyable_v<Plain>
  void send_value(const Plain& value) const {
    std::string bytes(sizeof value, '\0');
    std::memcpy(bytes.data(), &value, sizeof value);
    send(bytes);
  }

  template <typename Plain>
    requires std::is_trivially_copyable_v<Plain>
  [[nodiscard]] std::optional<Plain> receive_value(double wait_s) const {
    const auto bytes = receive(wait_s);
    if (!bytes || bytes->size() != sizeof(Plain)) return std::nullopt;
    Plain value{};
    std::memcpy(&value, bytes->data(), sizeof value);
    return value;
  }

  [[nodiscard]] int descriptor() const { return socket_.number(); }
  explicit operator bool() const { return static_cast<bool>(socket_); }

 private:
  Descriptor socket_;
};

}  // namespace gputally::launch
