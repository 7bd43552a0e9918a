#pragma once

#include <cstdint>

#include "app/run/run.hpp"
#include "launch/link.hpp"

namespace gputally::run {

enum class Devices : std::uint8_t {
  kFind,
  kLostInCrash,  ///< An earlier measuring process died, so this one only reports the job's status.
};

/// The life of a rank's measuring process. The first on a node becomes its host, and samples for
/// all the ranks there. The others hand it their `waiter`, and leave unless they have devices that
/// it cannot reach.
void measure_rank(const Run& run, launch::Link waiter, Devices devices);

}  // namespace gputally::run
