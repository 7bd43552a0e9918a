#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "formats/samples/sample_batch.hpp"

namespace gputally {

/// Turns the rows of a wide file into the columns of a batch. It holds a few neighbouring rows, so
/// that a column gets a whole cache line at a time.
class WideTile {
 public:
  /// `places` has, for each reading of a row, its column in the batch.
  explicit WideTile(std::span<const std::uint32_t> places);

  /// Room for the readings of the batch's `row`, and `kSpareReadings` more.
  Fixed* add_row(std::size_t row, SampleBatch& batch);
  /// The batch's columns are as long as its times.
  void move_to(SampleBatch& batch);

 private:
  std::span<const std::uint32_t> places_;
  std::size_t stride_;
  std::vector<Fixed> readings_;
  std::size_t first_row_ = 0;
  std::size_t rows_ = 0;
};

}  // namespace gputally
