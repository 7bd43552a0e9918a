#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/samples/sample_batch.hpp"
#include "formats/samples/tables/row_groups.hpp"
#include "formats/samples/tables/row_places.hpp"
#include "formats/samples/tables/table_formats.hpp"

namespace gputally {

/// Parses chunks of a table with a row for each sample. Each thread needs its own.
///
/// The tuned path takes the lines that are just like their neighbours, straight from the bytes, and
/// hands every other line to the plain path.
class RowSamples {
 public:
  RowSamples(const SampleTableSpec& spec, ParsePath path);

  void parse(const Chunk& chunk, SampleBatch& batch);

 private:
  struct Reading {
    std::size_t column;
    ReadingParser parser;
  };

  void parse_tuned(const Chunk& chunk, SampleBatch& batch);
  /// Reads some lines from `first` on, short of `end`. Returns how many; 0 if the first is unusual.
  std::size_t read_like_lines(std::string_view text, std::size_t first, std::size_t end,
                              SampleBatch& batch);
  std::size_t count_like_lines(std::string_view text, std::size_t first, std::size_t end,
                               std::int64_t* times_ms);
  void read_unusual_line(std::string_view text, std::size_t line, SampleBatch& batch);
  void read_short_line(std::string_view text, const std::int32_t* offsets, std::size_t cells,
                       SampleBatch& batch) const;
  [[nodiscard]] bool is_usable(std::string_view text, const std::int32_t* offsets,
                               std::size_t cells) const;
  void parse_plain(const Chunk& chunk, std::size_t lines_before, SampleBatch& batch);
  /// Returns why the row is rejected, if it is.
  std::string_view read_row(const Row& row, std::size_t line, SampleBatch& batch);
  void read_counter_or_value(const Row& row, const RowSource& source, SampleBatch& batch) const;
  void count_missing(const ReadingParser& parser, std::string_view cell, SampleBatch& batch) const;
  void drop_slice_readings(SampleBatch& batch) const;
  void make_room(std::size_t lines, SampleBatch& batch);
  Fixed& value_at(std::size_t row, std::size_t column, SampleBatch& batch) const {
    return batch.values[(column * column_length_) + row];
  }

  const SampleTableSpec& spec_;
  bool is_tuned_;
  std::size_t time_column_;
  std::size_t width_;
  std::vector<Reading> readings_;
  std::optional<Reading> counter_;
  std::size_t value_columns_;
  bool has_counter_or_value_;

  RowReader rows_;
  Separators separators_;
  Chunk unusual_line_;
  StampReader stamps_;
  RowSources sources_;
  RowGroups groups_;

  // Of the chunk in hand.
  const RowPlaces* places_ = nullptr;
  std::vector<std::uint32_t> source_of_row_;
  std::size_t row_count_ = 0;
  std::size_t column_length_ = 0;
};

}  // namespace gputally
