#include "formats/samples/tables/wide_tile.hpp"

#include "base/prefetch.hpp"
#include "formats/samples/tables/fixed_cells.hpp"

namespace gputally {
namespace {

/// The readings in a cache line.
constexpr std::size_t kRows = 16;
/// Columns come in any order, so the processor cannot guess which is next.
constexpr std::size_t kColumnsAhead = 12;

/// An odd number of cache lines, so that the rows do not compete for one set of the cache.
std::size_t stride_for(std::size_t readings) {
  return (((readings + kSpareReadings + kRows - 1) / kRows) | 1) * kRows;
}

}  // namespace

WideTile::WideTile(std::span<const std::uint32_t> places)
    : places_(places), stride_(stride_for(places.size())) {}

Fixed* WideTile::add_row(std::size_t row, SampleBatch& batch) {
  if (rows_ == kRows || row != first_row_ + rows_) move_to(batch);
  if (rows_ == 0) first_row_ = row;
  if (readings_.size() == rows_ * stride_) readings_.resize(readings_.size() + stride_);
  return &readings_[rows_++ * stride_];
}

void WideTile::move_to(SampleBatch& batch) {
  if (rows_ == 0) return;
  const std::size_t column_length = batch.times_ms.size();
  const auto move_rows = [&, stride = stride_](std::size_t rows) {
    const Fixed* from = readings_.data();
    Fixed* const values = &batch.values[first_row_];
    for (std::size_t at = 0; at < places_.size(); ++at, ++from) {
      if (at + kColumnsAhead < places_.size())
        prefetch(values + (places_[at + kColumnsAhead] * column_length) + rows - 1);
      Fixed* const to = values + (places_[at] * column_length);
      for (std::size_t row = 0; row < rows; ++row) to[row] = from[row * stride];
    }
  };
  // With a constant, the compiler unrolls the loop.
  if (rows_ == kRows) {
    move_rows(kRows);
  } else {
    move_rows(rows_);
  }
  rows_ = 0;
}

}  // namespace gputally
