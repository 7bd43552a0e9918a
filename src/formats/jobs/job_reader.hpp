#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "formats/io/chunk.hpp"
#include "formats/io/input.hpp"
#include "formats/jobs/job_batch.hpp"
#include "model/job_table.hpp"
#include "model/read_options.hpp"

namespace gputally {

using ParseJobs = std::function<void(const Chunk&, JobBatch&)>;

/// An open input of jobs. Chunks are read in turn, and can then be parsed side by side.
struct JobReader {
  std::string format;
  std::vector<ColumnUse> columns;
  std::vector<Notice> notices;
  Clock clock = Clock::kUnix;
  /// Its GPU counts come from Slurm's TRES, which lack GPUs unless the site tracks them.
  bool counts_by_tres = false;
  /// For a list of machines, which has no chunks.
  std::vector<GpuPool> pools;
  std::int64_t listed_rows = 0;
  /// The lines before the first chunk.
  std::int64_t lines_before = 0;

  /// Fills the chunk with about so many bytes. Returns false at the end.
  std::function<bool(std::size_t bytes, Chunk&)> read_chunk;
  /// Each thread needs a parser of its own.
  std::function<ParseJobs()> make_parser;
};

/// For an error about an input that gives no jobs: the sacct line that would.
std::string export_remedy();

/// Finds the format by the content. Throws `WrongKindOfInput`, saying what the input seems to be,
/// if it holds no jobs. `options` must outlive the reader.
JobReader open_jobs(Input input, const ReadOptions& options);

}  // namespace gputally
