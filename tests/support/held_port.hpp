#pragma once

#include <string>

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

namespace gputally::testing {

/// A port on loopback that refuses connections, and that the kernel gives to nobody else.
class HeldPort {
 public:
  HeldPort() {
    share_with(socket_);
    socklen_t size = sizeof address_;
    getsockname(socket_, reinterpret_cast<sockaddr*>(&address_), &size);
  }
  HeldPort(const HeldPort&) = delete;
  HeldPort& operator=(const HeldPort&) = delete;
  ~HeldPort() { close(socket_); }

  /// Binds that socket to the port, so that it may listen there.
  void share_with(int descriptor) const {
    const int yes = 1;
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    EXPECT_EQ(bind(descriptor, reinterpret_cast<const sockaddr*>(&address_), sizeof address_), 0);
  }

  /// As `HOST:PORT`.
  [[nodiscard]] std::string shown() const {
    return "127.0.0.1:" + std::to_string(ntohs(address_.sin_port));
  }

 private:
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {.s_addr = htonl(INADDR_LOOPBACK)}};
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

}  // namespace gputally::testing
