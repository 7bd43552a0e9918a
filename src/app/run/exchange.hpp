#pragma once

#include <filesystem>
#include <functional>

#include "analysis/job/job_use.hpp"

namespace gputally::run {

struct Exchange {
  /// Of one step. It is created, and removed again once the step is whole.
  std::filesystem::path folder;
  int ranks = 1;
  /// How long a part waits for a later one before it tells what there is.
  double wait_s = 0;
};

/// Merges the parts of a step through a shared file system, with nothing but `rename` and `mkdir`,
/// since locks fail there.
///
/// Each host leaves its part in the folder. The one that completes the set calls `tell` with the
/// whole. Any other waits until a later part takes that duty from it and, if none comes in time,
/// tells what there is. A call to `tell` never begins before one with fewer ranks has returned.
/// Throws if the folder cannot be used.
void merge_parts(const Exchange& exchange, const job::JobUse& own,
                 const std::function<void(job::JobUse)>& tell);

}  // namespace gputally::run
