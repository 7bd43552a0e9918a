#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "launch/side_process.hpp"

namespace gputally::launch {

/// Tells a signal that was sent to gputally alone from one that reached the job too.
///
/// A signal does not say whom else it was sent to. So a process stands by in the job's process
/// group and cgroup. Nobody aims at it, so what it gets was sent to everyone: by the terminal, by
/// `kill` of the group, or by Slurm.
class Witness {
 public:
  explicit Witness(const std::vector<std::string>& command);

  /// Allows a moment for a sender who signals the processes one by one.
  [[nodiscard]] bool also_got(const siginfo_t& signal) const;

  [[nodiscard]] int descriptor() const { return process_.link().descriptor(); }
  void dismiss() { process_.part(); }

 private:
  SideProcess process_;
};

}  // namespace gputally::launch
