#include "meter/process_locks.hpp"

#include <chrono>
#include <cstdlib>
#include <memory>

#include <pthread.h>

namespace gputally::meter {
namespace {

/// A driver that hangs must not hang the job too.
constexpr std::chrono::seconds kLongestCall{1};

thread_local bool holds_driver_for_fork = false;

void before_fork() {
  holds_driver_for_fork = process_locks().driver.try_lock_for(kLongestCall);
  process_locks().state.lock();
}

void after_fork_in_parent() {
  process_locks().state.unlock();
  if (holds_driver_for_fork) process_locks().driver.unlock();
}

/// The conditions still count the parent's threads as waiting, so all is made anew.
void after_fork_in_child() {
  const unsigned generation = process_locks().generation;
  std::construct_at(&process_locks())->generation = generation + 1;
}

void before_exit() {
  ProcessLocks& locks = process_locks();
  {
    const std::scoped_lock lock(locks.state);
    if (locks.is_exiting) return;
    locks.is_exiting = true;
  }
  locks.published.notify_all();
  if (locks.driver.try_lock_for(kLongestCall)) locks.driver.unlock();
}

}  // namespace

ProcessLocks& process_locks() {
  static ProcessLocks& locks = *[] {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    return new ProcessLocks;
  }();
  return locks;
}

void stop_sampling_at_exit() {
  [[maybe_unused]] static const int registered = std::atexit(before_exit);
}

}  // namespace gputally::meter
