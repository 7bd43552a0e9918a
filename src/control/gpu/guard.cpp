#include "control/gpu/guard.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "control/gpu/journal_files.hpp"
#include "control/gpu/restorer.hpp"
#include "launch/null_ended.hpp"
#include "launch/signals.hpp"

namespace gputally::control {
namespace {

using launch::Descriptor;

constexpr const char* kGuardName = "gputally-guard";
constexpr const char* kGuardVariable = "GPUTALLY_GUARD_OF";
constexpr std::string_view kOnGuard = "on guard\n";
/// An interpreter on a busy network file system is slow to start.
constexpr double kLongestStartS = 60;
constexpr int kRestoreAttempts = 10;
constexpr std::size_t kLauncherStackBytes = 256UL << 10U;

struct Command {
  /// A path, or a name to look for on PATH.
  std::string program;
  std::vector<std::string> arguments;
};

Command& interpreter_command() {
  static Command command;
  return command;
}

Dl_info object_holding(const void* address) {
  Dl_info object{};
  dladdr(address, &object);
  return object;
}

Dl_info this_object() { return object_holding(kOnGuard.data()); }

/// The command that was installed with this library, or else whichever is on PATH.
std::string command_beside_library() {
  std::error_code error;
  const auto library = std::filesystem::canonical(this_object().dli_fname, error);
  const auto command = library.parent_path().parent_path() / "bin/gputally";
  // Above a library's folder may lie one, such as /tmp, where anybody can make a `bin`.
  struct stat ours{};
  struct stat theirs{};
  const bool is_ours = stat(library.c_str(), &ours) == 0 &&
                       lstat(command.parent_path().c_str(), &theirs) == 0 &&
                       theirs.st_uid == ours.st_uid && access(command.c_str(), X_OK) == 0;
  return is_ours ? command.string() : "gputally";
}

Command guard_command() {
  if (!interpreter_command().program.empty()) return interpreter_command();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel gives it
  const Dl_info program = object_holding(reinterpret_cast<const void*>(getauxval(AT_ENTRY)));
  // The host of a plug-in might run its own `main` again, so it is never started.
  const bool is_in_program = this_object().dli_fbase == program.dli_fbase;
  return {.program = is_in_program ? "/proc/self/exe" : command_beside_library(),
          .arguments = {kGuardName}};
}

std::vector<std::string> guard_environment(const std::filesystem::path& owner_file,
                                           int simulated_gpus) {
  std::vector<std::string> variables{fmt::format("{}={}", kGuardVariable, owner_file.string()),
                                     fmt::format("GPUTALLY_SIMULATE={}", simulated_gpus)};
  for (char* const* each = environ; each != nullptr && *each != nullptr; ++each) {
    if (!std::string_view(*each).starts_with("GPUTALLY_SIMULATE=")) variables.emplace_back(*each);
  }
  return variables;
}

struct Launch {
  const char* program;
  std::vector<char*> arguments;
  std::vector<char*> environment;
  posix_spawn_file_actions_t streams{};
};

/// In a session of its own, no signal to the job's group or terminal reaches the guard.
int launch_and_leave(void* described) {
  const auto& launch = *static_cast<const Launch*>(described);
  setsid();
  return posix_spawnp(nullptr, launch.program, &launch.streams, nullptr, launch.arguments.data(),
                      launch.environment.data());
}

/// Starts it as an orphan, through a child that copies no memory and sends no SIGCHLD, so that the
/// job's own `wait` sees neither. It inherits a mask that blocks every signal.
void spawn_orphan(Command command, std::vector<std::string> environment, int output) {
  Launch launch{.program = command.program.c_str(),
                .arguments = launch::null_ended(command.arguments),
                .environment = launch::null_ended(environment)};
  std::vector<std::byte> stack(kLauncherStackBytes);
  posix_spawn_file_actions_init(&launch.streams);
  posix_spawn_file_actions_adddup2(&launch.streams, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&launch.streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&launch.streams, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  const sigset_t all = launch::all_signals();
  sigset_t before;
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t launcher =
      clone(launch_and_leave, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &launch);
  if (launcher > 0) waitpid(launcher, nullptr, __WALL);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  posix_spawn_file_actions_destroy(&launch.streams);
}

bool hears_on_guard(const Descriptor& pulse) {
  const double until_s = monotonic_s() + kLongestStartS;
  // One of the program's libraries may print something first.
  for (std::string heard; monotonic_s() < until_s;) {
    if (!launch::wait_for_input({pulse.number()}, 1)) continue;
    std::array<char, 256> buffer{};
    const ssize_t size = read(pulse.number(), buffer.data(), buffer.size());
    if (size <= 0) return false;
    if (heard.append(buffer.data(), size).ends_with(kOnGuard)) return true;
  }
  return false;
}

void guard(const std::filesystem::path& owner_file) {
  prctl(PR_SET_NAME, kGuardName);
  launch::close_descriptors_but({STDOUT_FILENO});
  const Descriptor owner(open(owner_file.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  // What a driver prints must not pass for the guard's end.
  const Descriptor pulse(dup(STDOUT_FILENO));
  dup2(STDERR_FILENO, STDOUT_FILENO);
  if (!owner || !launch::write_all(pulse.number(), kOnGuard)) return;

  // Now, since a scheduler that is clearing up a job leaves little time later.
  Restorer restorer;
  wait_for_owner(owner);
  const std::filesystem::path folder = owner_file.parent_path();
  const auto is_left = [&] {
    return std::ranges::count(read_journals(folder), owner_file.filename().string(),
                              &JournalEntry::owner) > 0;
  };
  for (int attempt = 0; attempt < kRestoreAttempts && is_left(); ++attempt) {
    if (attempt > 0) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      restorer = Restorer();
    }
    recover(restorer.gpus(), folder);
  }
  unlink(owner_file.c_str());
}

/// Runs before the program's own constructors, so the guard may use no variable that has one.
[[gnu::constructor(101)]] void become_guard_if_asked() {
  if (std::string_view(program_invocation_name) == kGuardName) run_guard();
}

}  // namespace

Guard::Guard(const std::filesystem::path& owner_file, int simulated_gpus) {
  const Command command = guard_command();
  if (std::array<int, 2> ends{}; pipe2(ends.data(), O_CLOEXEC) == 0) {
    pulse_ = Descriptor(ends[0]);
    const Descriptor far_end(ends[1]);
    spawn_orphan(command, guard_environment(owner_file, simulated_gpus), far_end.number());
  }
  if (pulse_ && hears_on_guard(pulse_)) return;
  throw Error(fmt::format("cannot start {} as the guard that restores after a crash",
                          excerpt(command.program, 200)),
              "Put the gputally command on PATH, and see that `ulimit -u` leaves room.");
}

bool Guard::is_alive() const { return !launch::wait_for_input({pulse_.number()}, 0); }

void start_guards_with(std::vector<std::string> command) {
  std::error_code ignored;
  command.push_back(std::filesystem::absolute(this_object().dli_fname, ignored));
  interpreter_command() = {.program = command.front(), .arguments = command};
}

void run_guard() {
  // No exit handler may run: they are the program's, which has not started.
  try {
    if (const char* owner_file = secure_getenv(kGuardVariable)) guard(owner_file);
  } catch (...) {
    _exit(EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}

}  // namespace gputally::control
