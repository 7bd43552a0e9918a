#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/samples/tables/table_spec.hpp"

namespace gputally {

/// What the rows above tell of a row.
struct RowPlace {
  std::optional<std::int64_t> time_ms;
  /// Among the GPUs of its tick.
  std::uint32_t position = 0;
};

/// The context of a chunk of a log.
struct RowPlaces {
  std::vector<RowPlace> of_line;
  bool has_local_times = false;
};

/// Finds how many GPUs take turns in a table that does not name them.
Ticks find_ticks(const SampleTableSpec& spec, const FirstRows& first);

/// Follows a log from its start, for tables whose rows cannot be read alone: their time is on a
/// line above or in the hour that repeats, or only their position tells their GPU.
class RowPlacer {
 public:
  /// `above` is the text above the first row.
  RowPlacer(const SampleTableSpec& spec, std::string_view above);

  static bool is_needed(const SampleTableSpec& spec);
  /// For each chunk, in order.
  RowPlaces place(const Chunk& chunk);
  /// Whether it has more to follow than the hour that repeats.
  static bool needs_all_rows(const SampleTableSpec& spec) {
    return spec.has_date_lines || spec.ticks.gpus > 1;
  }
  [[nodiscard]] bool is_in_repeated_hour() const { return !repeated_hour_.is_far_from({}); }

 private:
  struct Tick {
    std::uint32_t rows = 0;
    /// In a run that ends with the last row.
    std::uint32_t unreadable_rows = 0;
    std::int64_t last_ms = 0;
  };

  void read_date_line(std::string_view line);
  RowPlace place_row(const Row& row, std::int64_t line);
  std::uint32_t next_position(std::string_view node, std::int64_t time_ms);

  const SampleTableSpec& spec_;
  RowReader rows_;
  StampReader stamps_;
  Chunk padded_time_;
  RepeatedHour repeated_hour_;
  std::optional<std::int64_t> date_ms_;
  std::map<std::string, Tick, std::less<>> tick_of_node_;
  /// From the start of the chunk, so not positive for a row in an earlier one.
  std::int64_t last_row_line_ = 0;
};

}  // namespace gputally
