#pragma once

#include <string>
#include <vector>

#include <sys/types.h>

/// The programs that gputally runs for itself, as against a user's job.
namespace gputally::launch {

enum class Shield : bool {
  kNone,
  /// It starts with TERM and the like blocked, since Slurm sends them to every process of a job.
  kFromSignals,
};

struct SpawnOptions {
  /// For standard error. At -1 that goes to `output` too.
  int errors = -1;
  /// Entries `NAME=VALUE`. With none, it has this process's.
  std::vector<std::string> environment;
};

/// Starts it in a process group of its own, with none of this process's descriptors, locks or
/// signal mask. An `input` of -1 is empty. Returns an `errno`, or 0.
int spawn(std::vector<std::string> words, int input, int output, Shield shield, pid_t& child,
          SpawnOptions options = {});

struct CommandResult {
  /// Standard output and error together.
  std::string output;
  /// A clause, such as `exited with 1`. Empty if it succeeded, and `output` is then all of it.
  std::string fault;
};

/// Runs it without a shell. When its time is up, its process group is killed.
CommandResult run_command(std::vector<std::string> words, double timeout_s,
                          Shield shield = Shield::kNone, int input = -1);

}  // namespace gputally::launch
