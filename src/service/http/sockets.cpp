#include "service/http/sockets.hpp"

#include <array>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gputally::service {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;
/// After so long a silence the kernel asks whether a client's machine is still there.
constexpr int kProbeAfterS = 30;
constexpr int kProbeEveryS = 5;

std::string last_fault() { return std::generic_category().message(errno); }

Error cannot_listen(std::string_view place, std::string_view why, std::string remedy) {
  return {fmt::format("cannot listen on {}: {}", excerpt(place, 200), why), std::move(remedy)};
}

void set_option(const Socket& socket, int level, int option, int value) {
  setsockopt(socket.number(), level, option, &value, sizeof value);
}

template <typename Specific>
sockaddr* as_generic(Specific& address) {
  return reinterpret_cast<sockaddr*>(&address);
}

/// The IP address and the port.
Address numeric(sockaddr_storage address) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(as_generic(address), sizeof address, host.data(), host.size(), port.data(),
              port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return {.host = host.data(), .port = parse_digits<std::uint16_t>(port.data()).value_or(0)};
}

ino_t inode_at(const std::string& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

void make_folder_for(const std::string& path) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::path(path).parent_path();
  // If this fails, so does `bind`, which says why.
  std::error_code ignored;
  // The socket's own mode says who may connect, whatever the umask.
  if (fs::create_directories(folder, ignored)) fs::permissions(folder, fs::perms{0755}, ignored);
}

void remove_if_stale(const std::string& path, sockaddr_un address) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return;
  if (!S_ISSOCK(status.st_mode))
    throw cannot_listen(path, "it is there, and is no socket", "Move it, or give another path.");
  const Socket probe(socket(AF_UNIX, SOCK_STREAM | kSocketFlags, 0));
  const bool is_live =
      connect(probe.number(), as_generic(address), sizeof address) == 0 || errno == EAGAIN;
  if (is_live)
    throw cannot_listen(path, "another server listens there", "Stop it, or give another path.");
  if (errno == ECONNREFUSED) unlink(path.c_str());
}

}  // namespace

Socket listen_on(Address& address) {
  const auto failure = [&](std::string_view why) {
    return cannot_listen(
        address.shown(), why,
        "Give an address of this machine and a free port over 1023. Port 0 finds one.");
  };
  const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const std::string port = std::to_string(address.port);
  if (const int fault = getaddrinfo(address.host.c_str(), port.c_str(), &wanted, &first))
    throw failure(gai_strerror(fault));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> found(first, freeaddrinfo);

  Socket listener(socket(found->ai_family, SOCK_STREAM | kSocketFlags, 0));
  if (!listener) throw failure(last_fault());
  set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  // Accepted sockets inherit these.
  set_option(listener, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(listener, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(listener, IPPROTO_TCP, TCP_KEEPIDLE, kProbeAfterS);
  set_option(listener, IPPROTO_TCP, TCP_KEEPINTVL, kProbeEveryS);
  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  if (bind(listener.number(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(listener.number(), SOMAXCONN) != 0 ||
      getsockname(listener.number(), as_generic(bound), &size) != 0)
    throw failure(last_fault());
  address.port = numeric(bound).port;
  return listener;
}

Socket listen_on(const UnixSocket& place) {
  const std::string& path = place.path;
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path)
    throw cannot_listen(path, "a socket's path has 1 to 107 bytes", "Give a shorter one.");
  path.copy(address.sun_path, path.size());
  make_folder_for(path);
  remove_if_stale(path, address);

  Socket listener(socket(AF_UNIX, SOCK_STREAM | kSocketFlags, 0));
  if (!listener || bind(listener.number(), as_generic(address), sizeof address) != 0)
    throw cannot_listen(path, last_fault(), "Give a free path in a folder that you may write.");
  // Nobody can connect before `listen`, and so before the mode is right. That comes first, since
  // setting it on another user's file needs CAP_FOWNER.
  constexpr auto kUnchanged = static_cast<uid_t>(-1);
  if (chmod(path.c_str(), place.mode) != 0 ||
      lchown(path.c_str(), place.owner.value_or(kUnchanged), place.group.value_or(kUnchanged)) !=
          0 ||
      listen(listener.number(), SOMAXCONN) != 0) {
    const std::string why = last_fault();
    unlink(path.c_str());
    throw cannot_listen(path, why, "Only root may give a socket to another user or group.");
  }
  return listener;
}

SocketFile::SocketFile(const std::string& path)
    : path_(std::filesystem::absolute(path)), inode_(inode_at(path_)) {}

SocketFile::~SocketFile() {
  if (inode_at(path_) == inode_) unlink(path_.c_str());
}

std::optional<Arrival> accept_from(const Socket& listener) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  Socket socket(accept4(listener.number(), as_generic(address), &size, kSocketFlags));
  if (!socket) return std::nullopt;
  Peer peer;
  if (address.ss_family == AF_UNIX) {
    ucred who{};
    size = sizeof who;
    if (getsockopt(socket.number(), SOL_SOCKET, SO_PEERCRED, &who, &size) != 0) return std::nullopt;
    peer.credentials = {.pid = who.pid, .uid = who.uid, .gid = who.gid};
  } else {
    peer.address = numeric(address).host;
  }
  return Arrival{.socket = std::move(socket), .peer = std::move(peer)};
}

}  // namespace gputally::service
