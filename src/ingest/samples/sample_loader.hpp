#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ingest/samples/pass.hpp"
#include "ingest/samples/read_samples.hpp"

namespace gputally {

/// What all the inputs of a pass go into.
struct Loading {
  const SampleRequest& request;
  /// The jobs' or, without any, that of the first input once it is open.
  const Clock& clock;
  DeviceRegistry& registry;
  Pass& pass;
};

struct LoadedFile {
  InputReport report;
  std::vector<Notice> notices;
  /// Up to the last that was read.
  std::int64_t lines = 0;

  /// Of the text that follows.
  void add(const SampleCounts& counts);
};

/// Runs a reader's chunks through the pipeline into the pass. There is a name and a result for each
/// of its files. `origin` is that of the first, but for what only reading tells.
std::vector<LoadedFile> load_samples(const std::vector<std::string>& names,
                                     const std::function<SampleReader()>& open, SampleOrigin origin,
                                     const Loading& loading);

}  // namespace gputally
