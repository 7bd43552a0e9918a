#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "formats/samples/sample_batch.hpp"
#include "formats/samples/tables/row_sources.hpp"

namespace gputally {

/// Turns the rows of a chunk, in which GPUs may take turns, into long blocks.
class RowGroups {
 public:
  /// `batch` holds the rows in the order read, in columns of `column_length` values. Brings
  /// together the rows of each source, as far as every device keeps its order, and adds their
  /// blocks.
  void make_blocks(std::span<const std::uint32_t> source_of_row, const RowSources& sources,
                   std::size_t column_length, SampleBatch& batch);

 private:
  struct Group {
    std::uint32_t source = 0;
    std::uint32_t rows = 0;
    /// Where its next row goes.
    std::uint32_t next_row = 0;
  };

  /// Returns whether the rows of each group are neighbours already.
  bool assign_groups(std::span<const std::uint32_t> source_of_row, const RowSources& sources);
  template <typename T>
  void move_rows(std::vector<T>& cells, std::size_t column_length, std::vector<T>& spare) const;

  std::vector<Group> groups_;
  std::vector<std::uint32_t> last_group_of_device_;
  /// First its group, then its place.
  std::vector<std::uint32_t> target_of_row_;
  std::vector<std::int64_t> spare_times_;
  std::vector<Fixed> spare_values_;
};

}  // namespace gputally
