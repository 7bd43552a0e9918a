#include "formats/samples/tables/row_groups.hpp"

namespace gputally {

bool RowGroups::assign_groups(std::span<const std::uint32_t> source_of_row,
                              const RowSources& sources) {
  // The first group is of no source, and has no rows.
  groups_.assign(1, {});
  last_group_of_device_.assign(sources.device_count(), 0);
  target_of_row_.resize(source_of_row.size());
  bool is_in_order = true;
  for (std::size_t row = 0; row < source_of_row.size();) {
    const std::uint32_t source = source_of_row[row];
    std::uint32_t& group = last_group_of_device_[sources[source].device];
    if (groups_[group].source != source) {
      group = static_cast<std::uint32_t>(groups_.size());
      groups_.push_back({.source = source});
    }
    is_in_order &= group + 1 == groups_.size();
    const std::size_t first = row;
    for (const std::uint32_t target = group;
         row < source_of_row.size() && source_of_row[row] == source; ++row)
      target_of_row_[row] = target;
    groups_[group].rows += static_cast<std::uint32_t>(row - first);
  }
  return is_in_order;
}

template <typename T>
void RowGroups::move_rows(std::vector<T>& cells, std::size_t column_length,
                          std::vector<T>& spare) const {
  spare.resize(cells.size());
  for (std::size_t column = 0; column < cells.size(); column += column_length) {
    const T* from = &cells[column];
    T* const to = &spare[column];
#pragma GCC unroll 4
    for (const std::uint32_t target : target_of_row_) to[target] = *from++;
  }
  cells.swap(spare);
}

void RowGroups::make_blocks(std::span<const std::uint32_t> source_of_row, const RowSources& sources,
                            std::size_t column_length, SampleBatch& batch) {
  const bool is_in_order = assign_groups(source_of_row, sources);
  std::uint32_t first_row = 0;
  for (Group& group : groups_) {
    for (SampleBlock block : sources[group.source].blocks) {
      block.rows = group.rows;
      // Rows with only an energy counter have no values to point into.
      const bool has_values = !batch.metric_list(block.metric_list).empty();
      block.row_stride = has_values ? 1 : 0;
      block.metric_stride = static_cast<std::uint32_t>(column_length);
      block.first_value = has_values ? (block.first_value * block.metric_stride) + first_row : 0;
      if (block.first_time != SampleBlock::kAbsent) block.first_time = first_row;
      if (block.first_energy != SampleBlock::kAbsent) block.first_energy = first_row;
      batch.blocks.push_back(block);
    }
    group.next_row = first_row;
    first_row += group.rows;
  }
  if (is_in_order) return;
  for (std::uint32_t& target : target_of_row_) target = groups_[target].next_row++;
  if (!batch.times_ms.empty()) move_rows(batch.times_ms, column_length, spare_times_);
  if (!batch.energy_mj.empty()) move_rows(batch.energy_mj, column_length, spare_times_);
  move_rows(batch.values, column_length, spare_values_);
}

}  // namespace gputally
