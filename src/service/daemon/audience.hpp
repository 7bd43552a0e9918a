#pragma once

#include <mutex>
#include <vector>

#include "service/daemon/json.hpp"
#include "service/http/reply.hpp"

namespace gputally::service::daemon {

/// The streams that follow one device. Any thread may call.
class Audience {
 public:
  /// Whether it is the only one.
  bool add(EventStream stream, bool wants_repeats = true);
  /// A repeat goes only to those that want them, or have yet to hear anything.
  void send(const Json& event, bool is_repeat = false);
  [[nodiscard]] bool is_empty();

 private:
  struct Listener {
    EventStream stream;
    bool wants_repeats = true;
    bool has_heard = false;
  };

  std::mutex mutex_;
  std::vector<Listener> listeners_;
};

}  // namespace gputally::service::daemon
