#include "launch/link.hpp"

#include <array>
#include <cerrno>
#include <cstdint>
#include <span>
#include <system_error>

#include <poll.h>
#include <sys/socket.h>

namespace gputally::launch {
namespace {

using Length = std::uint32_t;

constexpr Length kLongestMessageBytes = Length{64} << 20;
/// For the rest of a message that has begun.
constexpr int kLongestPauseMs = 5000;

/// The arguments of one `sendmsg` or `recvmsg`, with room for a descriptor.
struct Transfer {
  explicit Transfer(std::span<char> bytes)
      : part{.iov_base = bytes.data(), .iov_len = bytes.size()} {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() = default;

  void make_room() {
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  iovec part;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1};
};

bool becomes_ready(int socket, decltype(pollfd::events) events) {
  pollfd watched{.fd = socket, .events = events};
  return poll(&watched, 1, kLongestPauseMs) > 0;
}

bool read_whole(int socket, std::span<char> bytes, Link* enclosed) {
  while (!bytes.empty()) {
    Transfer transfer(bytes);
    if (enclosed != nullptr) transfer.make_room();
    if (!becomes_ready(socket, POLLIN)) return false;
    const ssize_t count = recvmsg(socket, &transfer.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (count <= 0) return false;
    bytes = bytes.subspan(count);
    const cmsghdr* control = CMSG_FIRSTHDR(&transfer.header);
    if (enclosed != nullptr && control != nullptr && control->cmsg_type == SCM_RIGHTS) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(control), sizeof number);
      *enclosed = Link(Descriptor(number));
    }
  }
  return true;
}

}  // namespace

std::pair<Link, Link> Link::pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a socket");
  return {Link(Descriptor(ends[0])), Link(Descriptor(ends[1]))};
}

void Link::send(std::string_view message, const Link* enclosed) const {
  const auto length = static_cast<Length>(message.size());
  std::string framed(sizeof length, '\0');
  std::memcpy(framed.data(), &length, sizeof length);
  framed += message;
  for (std::span<char> rest = framed; socket_ && !rest.empty(); enclosed = nullptr) {
    Transfer transfer(rest);
    if (enclosed != nullptr) {
      transfer.make_room();
      cmsghdr* control = CMSG_FIRSTHDR(&transfer.header);
      *control = {
          .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
      const int number = enclosed->descriptor();
      std::memcpy(CMSG_DATA(control), &number, sizeof number);
    }
    if (!becomes_ready(descriptor(), POLLOUT)) return;
    const ssize_t count = sendmsg(descriptor(), &transfer.header, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0) return;
    rest = rest.subspan(count);
  }
}

std::optional<std::string> Link::receive(double wait_s, Link* enclosed) const {
  std::array<char, sizeof(Length)> head{};
  if (!socket_ || !has_news(wait_s) || !read_whole(descriptor(), head, enclosed))
    return std::nullopt;
  Length length = 0;
  std::memcpy(&length, head.data(), sizeof length);
  if (length > kLongestMessageBytes) return std::nullopt;
  std::string message(length, '\0');
  if (!read_whole(descriptor(), message, nullptr)) return std::nullopt;
  return message;
}

}  // namespace gputally::launch
