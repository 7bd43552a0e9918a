#pragma once

#include <exception>
#include <vector>

#include "ingest/samples/sample_loader.hpp"

namespace gputally {

struct SharedPass {
  const std::vector<SampleInput>& inputs;
  /// One for each input.
  std::vector<SampleOrigin> origins;
  samples::JobEdges& jobs;
  const SampleRules& rules;
  const Loading& loading;
};

/// The order in which rows arrive depends on where an input is cut, so all must be read anew by
/// this process.
struct CutsMatter : std::exception {};

/// Has the request's crew read the inputs, and leaves the pass as if it had read them itself.
/// Returns the files of all the inputs, in order.
std::vector<LoadedFile> load_with_crew(const SharedPass& shared);

}  // namespace gputally
