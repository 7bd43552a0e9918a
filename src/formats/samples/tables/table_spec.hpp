#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "formats/samples/tables/sample_columns.hpp"
#include "formats/samples/tables/stamps.hpp"
#include "formats/samples/tables/table_head.hpp"

namespace gputally {

/// How the rows of GPUs that nothing names follow each other.
struct Ticks {
  std::uint32_t gpus = 1;
  /// A longer step than this begins a tick. Negative if a date or a header does.
  std::int64_t longest_inner_step_ms = -1;
};

/// All that the threads need to know to read one table of samples.
struct SampleTableSpec {
  TableShape shape;
  SampleColumns columns;
  const ReadOptions& options;
  StampStyle stamps;
  Ticks ticks;
  TornEnd torn_end;
  /// The times stand on lines of their own, above their rows.
  bool has_date_lines = false;
  /// For rows that name none.
  std::string node;
  std::string job;

  [[nodiscard]] bool has_times() const { return has_date_lines || columns[Role::kTime]; }

  /// For a table with a column of times.
  template <typename Cells>
  [[nodiscard]] std::string time_text(const Cells& row) const {
    std::string text;
    if (const auto date = columns[Role::kDate]) text.append(row[*date]).push_back(' ');
    return text.append(row[columns[Role::kTime].value_or(0)]);
  }
};

}  // namespace gputally
