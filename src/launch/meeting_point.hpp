#pragma once

#include <string_view>

#include "launch/link.hpp"

namespace gputally::launch {

/// Where one user's processes on one machine find each other. It is an abstract socket, so it needs
/// no file or lock and vanishes with its host.
class MeetingPoint {
 public:
  MeetingPoint() = default;

  /// Empty if another process hosts `name` already.
  static MeetingPoint host(std::string_view name);
  /// Empty if none does, or if it is another user's.
  static Link visit(std::string_view name);

  /// The next visitor, or an empty link. Never waits.
  [[nodiscard]] Link admit() const;

  [[nodiscard]] int descriptor() const { return socket_.number(); }
  explicit operator bool() const { return static_cast<bool>(socket_); }

 private:
  Descriptor socket_;
};

}  // namespace gputally::launch
