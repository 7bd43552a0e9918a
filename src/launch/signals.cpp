#include "launch/signals.hpp"

#include <cerrno>
#include <cmath>
#include <ctime>

#include <pthread.h>

namespace gputally::launch {

sigset_t all_signals() {
  sigset_t all;
  sigfillset(&all);
  return all;
}

sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

std::optional<siginfo_t> take_signal(const sigset_t& signals, double wait_s) {
  const timespec wait{.tv_sec = static_cast<std::time_t>(wait_s),
                      .tv_nsec = std::lround(std::floor(std::fmod(wait_s, 1) * 1e9))};
  siginfo_t info{};
  // Being stopped and continued interrupts the wait.
  while (sigtimedwait(&signals, &info, &wait) < 0) {
    if (errno != EINTR) return std::nullopt;
  }
  return info;
}

bool is_pending(int signal) {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, signal) == 1;
}

void suffer(int signal) {
  const sigset_t only = signal_set({signal});
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

BlockedSignals::BlockedSignals() {
  const sigset_t all = all_signals();
  pthread_sigmask(SIG_SETMASK, &all, &before_);
}

void BlockedSignals::restore() const { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

}  // namespace gputally::launch
