#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "analysis/cluster/telemetry/join.hpp"
#include "analysis/cluster/telemetry/node_holds.hpp"
#include "analysis/cluster/telemetry/track.hpp"

namespace gputally {

/// The stretches that went to one attempt.
struct Claim {
  std::vector<Track> tracks;
  std::vector<Sighting> sightings;
  bool is_apportioned = false;
  /// Its part of what was observed while it shared a node.
  double shared_gpu_s = 0;
};

/// Whose each stretch was.
struct Claims {
  std::unordered_map<const Job*, Claim> by_job;
  std::vector<NodeUse> nodes;
  Unmatched unmatched;
  /// The runs on the nodes that have samples.
  std::vector<Hold> holds;
  /// Active time that no job accounts for, inside the ledger's periods or not.
  double stray_active_gpu_s = 0;
};

/// The time for which an attempt held its GPUs within `periods`, or all of it if there are none.
double allocated_gpu_s(const Job& job, std::span<const Period> periods);

/// `context.telemetry` must be set.
Claims claim_stretches(const ClusterContext& context, std::span<const Period> periods);

}  // namespace gputally
