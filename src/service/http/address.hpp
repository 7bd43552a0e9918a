#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gputally::service {

struct Address {
  std::string host = "127.0.0.1";
  /// At 0 the system chooses.
  std::uint16_t port = 0;

  /// `HOST:PORT`, or `[HOST]:PORT` for IPv6.
  [[nodiscard]] std::string shown() const;
  /// Whether only this machine can reach a server that listens here.
  [[nodiscard]] bool is_loopback() const;
};

/// `[HOST:]PORT`. Without a host it is on loopback.
std::optional<Address> parse_address(std::string_view text);

}  // namespace gputally::service
