#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>

namespace gputally::launch {

sigset_t all_signals();
sigset_t signal_set(std::initializer_list<int> signals);

/// Takes one of these blocked signals, if it is pending or comes in time.
std::optional<siginfo_t> take_signal(const sigset_t& signals, double wait_s);
bool is_pending(int signal);

/// Lets a blocked signal have its default effect on this process.
void suffer(int signal);

/// Blocks every signal for as long as it lives, in a process of one thread.
class BlockedSignals {
 public:
  BlockedSignals();
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { restore(); }

  /// For a forked child that is about to `exec`.
  void restore() const;

 private:
  sigset_t before_{};
};

}  // namespace gputally::launch
