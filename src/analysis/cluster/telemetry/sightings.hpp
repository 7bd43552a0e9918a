#pragma once

#include <span>
#include <vector>

#include "analysis/cluster/telemetry/join.hpp"

namespace gputally {

/// When a job's observed time was seen. They add up to its split. Time that has no place, as that
/// from means over the whole job, is spread evenly over its run within the ledger's `periods`.
std::vector<Sighting> sightings_of(const JobUse& use, std::span<const Period> periods);

}  // namespace gputally
