#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "app/run/run_command.hpp"
#include "base/time.hpp"
#include "launch/job_process.hpp"
#include "launch/slurm_job.hpp"
#include "report/render.hpp"

namespace gputally::run {

/// What all the processes of one rank know. It outlives every thread.
struct Run {
  RunRequest request;
  std::optional<launch::SlurmJob> job;
  std::string node;
  /// Stands for the job's id outside Slurm.
  std::string label;

  [[nodiscard]] int rank() const { return job ? job->rank : 0; }
  [[nodiscard]] int ranks() const { return job ? job->ranks : 1; }
  [[nodiscard]] bool shares_its_node() const { return ranks() > (job ? job->nodes : 1); }
};

/// All that the process which waits for a job says to the one that measures.
struct JobEnd {
  launch::JobStatus status;
  /// On the monotonic clock.
  Period period;
  Terminal terminal;
};

/// What it hears back: that measuring has begun, and at last `kFarewell` with any text to show.
inline constexpr std::string_view kReady = "ready";
inline constexpr std::string_view kFarewell = "farewell:";

}  // namespace gputally::run
