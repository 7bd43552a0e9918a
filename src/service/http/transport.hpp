#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include <openssl/types.h>

#include "service/http/sockets.hpp"

namespace gputally::service {

using TlsContext = std::shared_ptr<SSL_CTX>;

/// Throws `Error` if the files hold no certificate and its key.
TlsContext load_tls(const Tls& files);

/// A client's bytes, plain or under TLS, which shakes hands within the first reads. No call waits.
class Transport {
 public:
  enum class Outcome : std::uint8_t { kMoved, kAwaitsInput, kAwaitsRoom, kFinished, kBroken };
  struct Step {
    Outcome outcome = Outcome::kMoved;
    std::size_t bytes = 0;
  };

  /// Plain if `tls` is null.
  Transport(Socket socket, const TlsContext& tls);

  /// `kFinished` means that the client will send no more, though it may still listen.
  Step read(std::span<char> room);
  /// If it must wait, the next call must begin with the same bytes.
  Step write(std::string_view bytes);
  void finish_writing();
  /// Whether the client is known to listen no longer, which TCP tells only after a write.
  [[nodiscard]] bool has_hung_up() const;
  /// Keeps the kernel from holding megabytes for a reader that has stopped.
  void hold_little() const;
  [[nodiscard]] int descriptor() const { return socket_.number(); }

 private:
  [[nodiscard]] Step step_of_tls(int result) const;

  Socket socket_;
  std::unique_ptr<SSL, void (*)(SSL*)> session_;
};

}  // namespace gputally::service
