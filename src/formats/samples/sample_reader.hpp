#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/io/chunk.hpp"
#include "formats/io/input.hpp"
#include "formats/io/plain_text.hpp"
#include "formats/samples/sample_batch.hpp"
#include "model/read_options.hpp"

namespace gputally {

/// Parses one chunk. A parser is only ever given one batch, which was cleared before the call.
using ParseSamples = std::function<void(const Chunk&, SampleBatch&)>;

/// A place between two records, from which an input can be read without the rows above.
struct SampleCut {
  /// One for each of the reader's files.
  std::vector<std::uint64_t> offsets;
  /// In files that are read in step, all the rows above are earlier.
  std::int64_t time_ms = 0;
};

struct SampleRange {
  /// Missing at the input's own ends.
  std::optional<SampleCut> begin;
  std::optional<SampleCut> end;
  /// For each file, the lines above `begin`; zeros if they are unknown.
  std::vector<std::int64_t> lines_before;
};

/// The rows of a range show that those below its end depend on them.
class BadCut : public std::exception {};

/// An open input of telemetry. Chunks are read in turn, and can then be parsed side by side.
struct SampleReader {
  /// What is known of one of its files before reading.
  struct File {
    std::string format;
    std::vector<ColumnUse> columns;
    std::vector<Notice> notices;
    std::int64_t lines_before = 0;
  };

  /// One, unless several are read in step.
  std::vector<File> files;
  Clock clock = Clock::kUnix;
  /// Fills the chunk with about so many bytes, or as many as suit the format. False at the end.
  std::function<bool(std::size_t bytes, Chunk&)> read_chunk;
  std::function<ParseSamples()> make_parser;

  // These two are set if the input can be read in ranges. They take the text of each file.
  /// A cut near that share of the input, if there is one.
  std::function<std::optional<SampleCut>(std::span<const PlainText>, double share)> find_cut;
  /// Call it before reading, which may then throw `BadCut`.
  std::function<void(std::span<const PlainText>, const SampleRange&, const OnRead&)> confine;
};

/// An input with the path from which some formats learn their metric, node or job.
struct SampleSource {
  Input input;
  std::string path;
};

struct SampleFormat {
  /// Only peeks. It is asked before the readers of jobs are, so it must be quick, and must never
  /// claim a table of jobs. It may throw `WrongKindOfInput` to explain telemetry that it cannot
  /// read.
  bool (*recognise)(SampleSource& source, const ReadOptions& options);
  /// Takes one source, or all of its format if `is_read_in_step`. `options` must outlive the
  /// reader.
  SampleReader (*open)(std::vector<SampleSource> sources, const ReadOptions& options);
  /// Files of one metric each, whose rows are merged by time so that each sample is whole.
  bool is_read_in_step = false;
};

/// Null if the source holds no samples.
const SampleFormat* find_sample_format(SampleSource& source, const ReadOptions& options);

}  // namespace gputally
