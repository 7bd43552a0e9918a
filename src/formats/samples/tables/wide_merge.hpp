#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "formats/samples/tables/wide_file.hpp"

namespace gputally {

/// The context of a chunk of wide files, whose records are their lines.
struct WideRows {
  struct Line {
    std::size_t file = 0;
    /// An index into `times_ms`; none if the line's time cannot be read.
    std::optional<std::size_t> row;
  };

  /// One for each of the chunk's records.
  std::vector<Line> lines;
  std::vector<std::int64_t> times_ms;
  /// How many lines of each file the chunk used up.
  std::vector<std::int64_t> line_counts;
  bool has_local_times = false;
};

/// Reads wide files in step. Each row takes the next line of every file that is at the earliest
/// time, so sorted files give whole samples in order, and unsorted ones still lose nothing.
class WideMerge {
 public:
  /// `inputs` stand at their first rows. A row has `row_values` readings.
  WideMerge(std::span<const WideFile> files, std::vector<Input> inputs, std::size_t row_values);

  bool read_chunk(std::size_t bytes, Chunk& chunk);

  /// At one time in all the files. These two are as in `SampleReader`.
  std::optional<SampleCut> find_cut(std::span<const PlainText> texts, double share);
  void confine(std::span<const PlainText> texts, const SampleRange& range, const OnRead& on_read);

 private:
  struct Cursor {
    const WideFile& file;
    Input input;
    StampReader stamps;
    RepeatedHour repeated_hour;
    /// With its newline. It has been peeked at; empty if the next is yet to be.
    std::string_view line;
    std::optional<std::int64_t> time_ms;
    std::size_t longest_line = 0;
    std::int64_t line_number = 0;
  };

  /// Of the first line with a time after the one that holds `offset`.
  std::optional<Stamp> stamp_after(std::size_t file, const PlainText& text, std::uint64_t offset);
  /// Moves to the next line with a time, if there is one before the chunk is full.
  void advance(std::size_t file, Chunk& chunk, WideRows& rows);
  void take_line(std::size_t file, std::optional<std::size_t> row, Chunk& chunk, WideRows& rows);
  bool add_row(Chunk& chunk, WideRows& rows);

  std::vector<Cursor> cursors_;
  std::size_t most_rows_;
  /// The time of the cut at which the inputs end.
  std::optional<std::int64_t> end_ms_;
};

}  // namespace gputally
