#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/jobs/reported/step_use.hpp"
#include "model/host_use.hpp"
#include "model/job.hpp"

namespace gputally {

class Row;

/// What the record of a job or of a step adds to a `HostUse`.
struct HostRow {
  std::string job_id;
  /// For a job's own record, its index in the batch.
  std::optional<std::size_t> job;
  StepUse::Kind kind = StepUse::Kind::kLaunched;
  State state = State::kUnknown;
  Maybe<> start_s;
  Maybe<> seconds;
  Maybe<> tasks;
  Maybe<> nodes;
  Maybe<> cpu_s;
  /// The peak of its largest task, and the sum of all its tasks' peaks.
  Maybe<> task_memory_mib;
  Maybe<> total_memory_mib;
  /// From Jobstats: the peak of its fullest node.
  Maybe<> node_memory_mib;
  Maybe<> energy_j;
  std::optional<int> exit_code;
};

/// From Slurm's status and signal, of which the second wins.
std::optional<int> shell_exit_code(Maybe<> status, Maybe<> signal);

/// Those of sacct's columns that no report needs.
class HostColumns {
 public:
  explicit HostColumns(const std::vector<std::string>& names);

  [[nodiscard]] HostRow read(const Row& row) const;

 private:
  using Column = std::optional<std::size_t>;

  Column total_cpu_;
  Column user_cpu_;
  Column system_cpu_;
  Column max_rss_;
  Column usage_total_;
  Column energy_;
  Column exit_code_;
};

/// The figures of one attempt, without its identity.
HostUse sum_up_host_rows(const HostRow& job, std::span<const HostRow> steps);

}  // namespace gputally
