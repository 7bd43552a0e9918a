#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace gputally::launch {

/// Where a process stands in its Slurm job. A text that Slurm did not give is empty.
struct SlurmJob {
  std::string cluster;
  /// The plain number, which sacct calls `JobIDRaw`.
  std::string id;
  /// As people know it: `123_4` for a task of an array, and otherwise `id`.
  std::string shown_id;
  /// Tells jobs apart once their numbers have wrapped: the SLUID, or else the start time.
  std::string instance;
  int restarts = 0;
  /// Empty outside `srun`, as in a batch script or the shell of `salloc`.
  std::string step;
  std::string name;
  std::string user;
  std::string account;
  std::string partition;
  /// In the whole allocation.
  int job_nodes = 1;
  /// As in the shell of `salloc`, which stays on the login node.
  bool is_off_its_nodes = false;

  /// The rest is of the step. Outside one, the process is the only rank.
  std::string node_list;
  int nodes = 1;
  int rank = 0;
  int ranks = 1;

  /// Names one step of one attempt, in characters that are safe in a file's name:
  /// `fox_123_1758873604_r0_s2`.
  [[nodiscard]] std::string step_key() const;
};

using Environment = std::function<std::optional<std::string>(const char* name)>;

/// Nothing outside a job.
std::optional<SlurmJob> slurm_job();
std::optional<SlurmJob> slurm_job(const Environment& environment);

/// Slurm's name for this machine, or else its host name.
std::string node_name();

/// With any byte that is not a letter, a digit, `-` or `.` written as in `%2F`.
std::string safe_in_file_name(std::string_view text);

}  // namespace gputally::launch
