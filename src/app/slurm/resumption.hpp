#pragma once

#include <string>
#include <vector>

#include "base/maybe.hpp"
#include "launch/slurm/sacct.hpp"

namespace gputally {

/// How far a store has got with some clusters.
struct Resumption {
  /// Of the one that is furthest behind.
  Maybe<> end_s;
  /// Whether sacct was never asked about one of them. It may still have exports of it.
  bool lacks_a_cluster = true;
  std::vector<launch::slurm::AttemptKey> unfinished;
};

/// The store need not exist. For a caller who `sees_all`, what was imported in part does not count.
Resumption find_resumption(const std::string& store, double patience_s,
                           const std::vector<std::string>& clusters, bool sees_all);

}  // namespace gputally
