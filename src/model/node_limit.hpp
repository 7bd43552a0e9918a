#pragma once

#include <cstddef>

#include "base/error.hpp"

namespace gputally {

/// A few bytes of a host list can name 100,000 nodes, and each takes memory.
inline constexpr std::size_t kMostNodes = 1'000'000;

inline void check_nodes_in_jobs(std::size_t nodes) {
  if (nodes > kMostNodes)
    throw Error("the jobs name more than 1,000,000 nodes", "Check the column of their nodes.");
}

}  // namespace gputally
