#include "service/daemon/audience.hpp"

#include <utility>

namespace gputally::service::daemon {

bool Audience::add(EventStream stream, bool wants_repeats) {
  const bool is_first = is_empty();
  const std::scoped_lock lock(mutex_);
  listeners_.push_back({.stream = std::move(stream), .wants_repeats = wants_repeats});
  return is_first;
}

void Audience::send(const Json& event, bool is_repeat) {
  const std::scoped_lock lock(mutex_);
  for (Listener& each : listeners_) {
    if (!is_repeat || each.wants_repeats || !each.has_heard)
      each.has_heard = each.stream.send(event.text());
  }
}

bool Audience::is_empty() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(listeners_, [](const Listener& each) { return !each.stream.is_open(); });
  return listeners_.empty();
}

}  // namespace gputally::service::daemon
