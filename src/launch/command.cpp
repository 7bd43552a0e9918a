#include "launch/command.hpp"

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/leftovers.hpp"
#include "base/system.hpp"
#include "launch/descriptor.hpp"
#include "launch/null_ended.hpp"
#include "launch/signals.hpp"

namespace gputally::launch {
namespace {

constexpr std::size_t kMostOutputBytes = std::size_t{1} << 20U;
constexpr auto kTimeToObeyTerm = std::chrono::milliseconds(200);

/// Adds what has come, and says whether anything had.
bool read_output(int pipe, double wait_s, std::string& output) {
  if (!wait_for_input({pipe}, wait_s)) return false;
  std::array<char, 4096> buffer{};
  const ssize_t count = read(pipe, buffer.data(), buffer.size());
  if (count > 0) output.append(buffer.data(), count);
  return count > 0;
}

/// TERM first, since sudo passes that on. It waits for one that cannot be killed, so that no later
/// command overtakes it.
void stop_command(pid_t child) {
  kill(-child, SIGTERM);
  std::this_thread::sleep_for(kTimeToObeyTerm);
  kill(-child, SIGKILL);
  waitpid(child, nullptr, 0);
}

std::string fault_of_status(int status) {
  if (WIFSIGNALED(status)) return fmt::format("was killed by signal {}", WTERMSIG(status));
  return status == 0 ? "" : fmt::format("exited with {}", WEXITSTATUS(status));
}

}  // namespace

int spawn(std::vector<std::string> words, int input, int output, Shield shield, pid_t& child,
          SpawnOptions options) {
  const std::vector<char*> arguments = null_ended(words);
  const std::vector<char*> environment = null_ended(options.environment);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (input < 0) {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  } else {
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  }
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, options.errors < 0 ? output : options.errors,
                                   STDERR_FILENO);
  for (const int number : open_descriptors()) {
    if (number > STDERR_FILENO) posix_spawn_file_actions_addclose(&files, number);
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const sigset_t blocked = shield == Shield::kNone
                               ? signal_set({})
                               : signal_set({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2});
  const sigset_t ignored = signal_set({SIGPIPE});
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setsigdefault(&attributes, &ignored);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  const int error = posix_spawnp(&child, arguments[0], &files, &attributes, arguments.data(),
                                 options.environment.empty() ? environ : environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

CommandResult run_command(std::vector<std::string> words, double timeout_s, Shield shield,
                          int input) {
  std::array ends{-1, -1};
  int error = pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno;
  const Descriptor pipe(ends[0]);
  pid_t child = 0;
  if (const Descriptor childs_end(ends[1]); error == 0) {
    const auto start = [&] {
      return spawn(std::move(words), input, childs_end.number(), shield, child);
    };
    error = shield == Shield::kNone ? start_leftover_group(child, start) : start();
  }
  if (error != 0) return {.fault = "cannot be run: " + std::generic_category().message(error)};

  CommandResult result;
  const double deadline_s = monotonic_s() + timeout_s;
  const auto is_too_long = [&] { return result.output.size() > kMostOutputBytes; };
  int status = -1;
  // Its own end counts, and not the pipe's, which something that it started may hold open.
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (monotonic_s() > deadline_s || is_too_long()) {
      stop_command(child);
      result.fault = fmt::format("timed out after {} s", timeout_s);
      break;
    }
    if (!read_output(pipe.number(), 0.01, result.output))
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  forget_leftover_group(child);
  while (!is_too_long() && read_output(pipe.number(), 0, result.output)) {
  }
  if (is_too_long()) result.fault = "printed more than 1 MiB";
  if (result.fault.empty()) result.fault = fault_of_status(status);
  return result;
}

}  // namespace gputally::launch
