#pragma once

#include <optional>
#include <string>

#include <sys/types.h>

#include "launch/descriptor.hpp"
#include "service/http/http_server.hpp"

namespace gputally::service {

/// It never blocks, and no child inherits it.
using Socket = launch::Descriptor;

/// Fills in the port. Throws `Error` if it cannot listen there.
Socket listen_on(Address& address);
Socket listen_on(const UnixSocket& place);

/// Removes the file that is at `path` now when it ends, unless another has taken its place.
class SocketFile {
 public:
  explicit SocketFile(const std::string& path);
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile();

 private:
  std::string path_;
  ino_t inode_;
};

struct Arrival {
  Socket socket;
  Peer peer;
};

/// Nothing if it fails, and then `errno` says why.
std::optional<Arrival> accept_from(const Socket& listener);

}  // namespace gputally::service
