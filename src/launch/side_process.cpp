#include "launch/side_process.hpp"

#include <cstdlib>
#include <system_error>
#include <tuple>
#include <utility>

#include <sys/wait.h>
#include <unistd.h>

#include "base/system.hpp"
#include "launch/signals.hpp"

namespace gputally::launch {
namespace {

constexpr double kPartingS = 0.1;

}  // namespace

SideProcess::SideProcess(const std::function<void(Link)>& work, std::vector<int> kept) {
  Link far_end;
  try {
    std::tie(link_, far_end) = Link::pair();
  } catch (const std::system_error&) {
    return;
  }
  const BlockedSignals blocked;
  pid_ = fork();
  if (pid_ != 0) return;

  // No destructor or exit handler may run here: they are the parent's, and a driver's can hang.
  try {
    kept.push_back(far_end.descriptor());
    close_descriptors_but(kept);
    work(std::move(far_end));
  } catch (...) {
    _exit(EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}

void SideProcess::part() {
  link_ = {};
  if (pid_ < 0) return;
  const double until_s = monotonic_s() + kPartingS;
  while (waitpid(pid_, nullptr, WNOHANG) == 0 && monotonic_s() < until_s)
    take_signal(signal_set({SIGCHLD}), kPartingS / 10);
  pid_ = -1;
}

}  // namespace gputally::launch
