#pragma once

#include <cstddef>

#include "formats/io/chunk.hpp"
#include "formats/io/streams.hpp"

namespace gputally {

/// How inputs are reached and read. None of these changes a result.
struct IngestOptions {
  unsigned threads = 1;
  std::size_t chunk_bytes = Chunk::kUsualBytes;
  /// How many readings are sorted in memory at a time: about 48 MB.
  std::size_t sort_run_length = 1'500'000;
  Streams streams;
};

}  // namespace gputally
