#include "base/leftovers.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <ranges>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace gputally {
namespace {

constexpr std::array kEndingSignals{SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE,
                                    SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
/// A thread that hangs on a dead mount must not keep Ctrl-C from working.
constexpr int kLongestWaitForListMs = 1000;

struct Leftover {
  std::string path;
  bool owns_content = false;
  pid_t group = 0;
};

std::atomic<bool> are_leftovers_cleared = false;
/// Guards the list. A signal handler can take no mutex.
std::atomic_flag is_list_in_use;
/// Never freed, since a signal can come while the program exits.
std::vector<Leftover>* leftover_list = nullptr;

/// `readdir` allocates, which a signal handler may not.
void unlink_files_in(const char* path) {
  const int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  alignas(dirent64) std::array<char, 4096> entries{};
  for (long size = 0; (size = syscall(SYS_getdents64, folder, entries.data(), 4096)) > 0;) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      unlinkat(folder, entry->d_name, 0);
      at += entry->d_reclen;
    }
  }
  close(folder);
}

void remove_leftover(const Leftover& leftover) {
  if (leftover.group > 0) {
    kill(-leftover.group, SIGTERM);
    return;
  }
  if (leftover.owns_content) unlink_files_in(leftover.path.c_str());
  if (unlink(leftover.path.c_str()) != 0) rmdir(leftover.path.c_str());
}

/// It keeps the list, so that no other thread makes a new file meanwhile.
[[noreturn]] void clear_and_end(int signal) {
  for (int waited_ms = 0; waited_ms < kLongestWaitForListMs; ++waited_ms) {
    if (!is_list_in_use.test_and_set()) {
      for (const Leftover& each : *leftover_list | std::views::reverse) remove_leftover(each);
      break;
    }
    poll(nullptr, 0, 1);
  }
  // A shell stops its loop only if the signal itself ends the command.
  static_cast<void>(std::signal(signal, SIG_DFL));
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  static_cast<void>(std::raise(signal));
  _exit(128 + signal);  // A container's first process survives it.
}

/// Signals that are ignored, or that a command handles itself, are left alone.
void swap_ending_handlers(void (*from)(int), void (*to)(int)) {
  for (const int signal : kEndingSignals) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != from) continue;
    action.sa_handler = to;
    sigfillset(&action.sa_mask);
    sigaction(signal, &action, nullptr);
  }
}

/// The list for one thread, which takes no signal meanwhile. The handlers are set only while
/// there is something to clear.
class LeftoverList {
 public:
  LeftoverList() {
    if (!is_held_) return;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask_before_);
    while (is_list_in_use.test_and_set()) std::this_thread::yield();
    if (leftover_list->empty()) swap_ending_handlers(SIG_DFL, clear_and_end);
  }
  LeftoverList(const LeftoverList&) = delete;
  LeftoverList& operator=(const LeftoverList&) = delete;
  ~LeftoverList() {
    if (!is_held_) return;
    const int error = errno;
    if (leftover_list->empty()) swap_ending_handlers(clear_and_end, SIG_DFL);
    is_list_in_use.clear();
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
    errno = error;
  }

  void add(Leftover leftover) const {
    if (is_held_) leftover_list->push_back(std::move(leftover));
  }
  void drop(const Leftover& leftover) const {
    if (!is_held_) return;
    std::erase_if(*leftover_list, [&](const Leftover& each) {
      return each.path == leftover.path && each.group == leftover.group;
    });
  }

 private:
  bool is_held_ = are_leftovers_cleared;
  sigset_t mask_before_{};
};

}  // namespace

void clear_leftovers_on_signals() {
  leftover_list = new std::vector<Leftover>;
  are_leftovers_cleared = true;
  // A child has nothing of its parent's to clear, and may have been forked with the list in use.
  pthread_atfork(nullptr, nullptr, [] {
    are_leftovers_cleared = false;
    swap_ending_handlers(clear_and_end, SIG_DFL);
  });
}

int make_leftover_file(std::string& pattern) {
  const LeftoverList list;
  const int descriptor = mkostemp(pattern.data(), O_CLOEXEC);
  if (descriptor >= 0) list.add({.path = pattern});
  return descriptor;
}

bool make_leftover_folder(std::string& pattern) {
  const LeftoverList list;
  const bool is_made = mkdtemp(pattern.data()) != nullptr;
  if (is_made) list.add({.path = pattern, .owns_content = true});
  return is_made;
}

void remove_leftover_folder(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
  forget_leftover(path);
}

void note_leftover(const std::string& path) { LeftoverList().add({.path = path}); }

void forget_leftover(const std::string& path) { LeftoverList().drop({.path = path}); }

int start_leftover_group(const pid_t& leader, const std::function<int()>& start) {
  const LeftoverList list;
  const int error = start();
  if (error == 0) list.add({.group = leader});
  return error;
}

void forget_leftover_group(pid_t leader) { LeftoverList().drop({.group = leader}); }

void end_for_closed_pipe() {
  if (!are_leftovers_cleared) return;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  clear_and_end(SIGPIPE);
}

}  // namespace gputally
