#pragma once

#include <condition_variable>
#include <mutex>

namespace gputally::meter {

/// The only locks of all the meters in a process. Being few, they can all be held across `fork`, so
/// that a child inherits neither a half-made change nor a driver in the middle of a call.
struct ProcessLocks {
  /// Held during calls to a driver, and never while waiting for `state`'s conditions.
  std::timed_mutex driver;
  /// Guards all that threads share. Held briefly, and taken after `driver`.
  std::mutex state;
  std::condition_variable work_for_sampler;
  std::condition_variable published;
  /// Differs in a forked child, which has none of its parent's threads.
  unsigned generation = 0;
  /// The process is ending, and the drivers' libraries with it.
  bool is_exiting = false;
};

/// Never destroyed, since samplers can outlive `main`.
ProcessLocks& process_locks();

/// Keeps samplers out of the drivers that are now loaded, once the process begins to exit.
void stop_sampling_at_exit();

}  // namespace gputally::meter
