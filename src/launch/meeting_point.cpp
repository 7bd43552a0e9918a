#include "launch/meeting_point.hpp"

#include <functional>
#include <string>

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/version.hpp"

namespace gputally::launch {
namespace {

using Attach = int (*)(int socket, const sockaddr* address, socklen_t length);

/// A socket on which `attach`, which is `bind` or `connect`, has succeeded.
Descriptor attached(std::string_view name, Attach attach) {
  sockaddr_un address{.sun_family = AF_UNIX};
  // The NUL that is left in front makes the name abstract.
  const auto written =
      fmt::format_to_n(&address.sun_path[1], sizeof address.sun_path - 1, "gputally/{}/{}/{:x}",
                       version(), geteuid(), std::hash<std::string_view>{}(name));
  const auto length = static_cast<socklen_t>(sizeof address.sun_family + 1 + written.size);
  Descriptor own(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): as the socket API demands
  if (attach(own.number(), reinterpret_cast<const sockaddr*>(&address), length) != 0) return {};
  return own;
}

/// An abstract socket has no permissions, so each side checks the other.
Link if_same_user(Descriptor socket) {
  ucred peer{};
  socklen_t length = sizeof peer;
  const bool is_known = getsockopt(socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0;
  return is_known && peer.uid == geteuid() ? Link(std::move(socket)) : Link();
}

}  // namespace

MeetingPoint MeetingPoint::host(std::string_view name) {
  MeetingPoint point;
  Descriptor socket = attached(name, bind);
  if (listen(socket.number(), SOMAXCONN) == 0) point.socket_ = std::move(socket);
  return point;
}

Link MeetingPoint::visit(std::string_view name) { return if_same_user(attached(name, connect)); }

Link MeetingPoint::admit() const {
  return if_same_user(Descriptor(accept4(descriptor(), nullptr, nullptr, SOCK_CLOEXEC)));
}

}  // namespace gputally::launch
