#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/maybe.hpp"

namespace gputally {

/// What accounting tells of one attempt besides its `Job`, mostly from its steps. Only `job` and
/// `import` ask for it, so that a report neither reads nor holds it.
struct HostUse {
  /// The attempt: ids come again, and on several clusters.
  std::string cluster;
  std::string job_id;
  Maybe<> start_s;

  /// User and system time, over all its tasks.
  Maybe<> cpu_s;
  /// The most that its fullest node can have held: steps that overlap are taken to peak together.
  Maybe<> node_memory_mib;
  /// Slurm's `ConsumedEnergy`, which is of whole nodes, whoever else ran there.
  Maybe<> node_energy_j;
  /// As a shell gives it: 128 plus the number of a fatal signal.
  std::optional<int> exit_code;
  /// Whether a step was killed for its memory, which the job's own state need not tell.
  bool ran_out_of_memory = false;
  /// A script can go on after such a step, and end as completed.
  bool has_failed_step = false;
  /// If not, a step has no figure or an unknown number of tasks, and the true peak may be higher.
  bool is_memory_whole = false;
};

/// In the order read. Where exports overlap, an attempt has several, of which the last is newest.
using HostUses = std::vector<HostUse>;

}  // namespace gputally
