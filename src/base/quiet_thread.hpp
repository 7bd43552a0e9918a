#pragma once

#include <csignal>
#include <thread>
#include <utility>

#include <pthread.h>

namespace gputally {

/// Starts a thread on which no signal ever lands, since signals belong to the job or to `main`.
template <typename Work>
std::thread quiet_thread(Work&& work) {
  struct Mask {
    sigset_t before{};
    ~Mask() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  } mask;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &mask.before);
  return std::thread(std::forward<Work>(work));
}

}  // namespace gputally
