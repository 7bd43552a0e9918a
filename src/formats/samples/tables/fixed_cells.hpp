#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "model/metrics.hpp"

namespace gputally {

/// Evenly spaced cells of a chunk, as in a row or a column: the i-th lies between
/// `offsets[i * stride]` and the offset after that.
struct CellList {
  std::string_view text;
  const std::int32_t* offsets = nullptr;
  std::size_t stride = 1;
  std::size_t count = 0;

  std::string_view operator[](std::size_t i) const {
    return {text.begin() + offsets[i * stride] + 1, text.begin() + offsets[(i * stride) + 1]};
  }
};

/// The `count` readings from `least` on.
struct FixedRange {
  std::uint64_t least = 0;
  std::uint64_t count = 0;
};

/// The cells that gave `kNoReading`.
struct UnreadCells {
  std::int64_t empty = 0;
  /// Of another form, or out of range.
  std::int64_t refused = 0;
};

/// So many rows of a table still fit the nearest cache while it is read column by column.
inline constexpr std::size_t kMostFixedCells = 96;
/// Vector code may overwrite this many readings after those that it was asked for.
inline constexpr std::size_t kSpareReadings = 16;

/// `words::thousandths` for up to `kMostFixedCells` at once, with the widest vector instructions
/// that this processor has.
UnreadCells read_fixed_cells(const CellList& cells, char mark, FixedRange range, Fixed* readings);

}  // namespace gputally
