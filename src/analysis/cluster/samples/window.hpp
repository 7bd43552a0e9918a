#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "model/telemetry.hpp"

namespace gputally::samples {

/// A view of some rows of one device, as a reader found them.
struct Rows {
  std::span<const Metric> metrics;
  std::size_t count = 0;
  const std::int64_t* times_ms = nullptr;
  const Fixed* values = nullptr;
  std::size_t row_stride = 0;
  std::size_t metric_stride = 1;
  /// Null without an energy counter; negative where it is missing.
  const std::int64_t* counter_mj = nullptr;
  bool skips_empty_rows = false;
  OwnerId owner = kNoOwner;
  std::size_t input = 0;

  /// Of the k-th of `metrics`.
  [[nodiscard]] Fixed value(std::size_t row, std::size_t k) const {
    return values[(row * row_stride) + (k * metric_stride)];
  }
  [[nodiscard]] bool is_empty(std::size_t row) const;
  [[nodiscard]] Rows first(std::size_t rows) const;
  [[nodiscard]] Rows after(std::size_t rows) const;
};

/// What came of readings that repeat an instant.
struct Repeats {
  std::int64_t readings = 0;
  std::int64_t with_other_values = 0;
};

/// A device's latest samples, in rising time, by column.
///
/// Samples are summed up a window at a time. Windows count from the start of a series, so that
/// where a chunk of the input happened to end changes nothing.
class Window {
 public:
  static constexpr std::size_t kRows = 256;

  struct OwnerChange {
    std::size_t row;
    OwnerId owner;
  };

  /// Takes rows while there is room and time rises. Returns how many.
  std::size_t append(const Rows& rows);
  /// Adds the first row's readings to the last sample, which is of the same instant. A metric that
  /// is there already keeps its value.
  void complete_last(const Rows& rows, Repeats& repeats);
  void clear();
  /// Of the memory that appending so many rows will take.
  void prefetch(std::size_t rows) const;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::span<const std::int64_t> times_ms() const { return {times_ms_.data(), size_}; }
  /// Empty if no row brought that metric.
  [[nodiscard]] std::span<const Fixed> column(Metric metric) const;
  [[nodiscard]] std::span<const std::int64_t> counter_mj() const {
    return std::span(counter_mj_).first(counter_mj_.empty() ? 0 : size_);
  }
  [[nodiscard]] std::span<const Metric> metrics() const { return metrics_; }
  /// The first is at row 0.
  [[nodiscard]] std::span<const OwnerChange> owners() const { return owners_; }

 private:
  Fixed* column_to_fill(Metric metric);
  void copy(const Rows& rows, std::size_t begin, std::size_t end);
  void set_owner(std::size_t row, OwnerId owner);

  std::size_t size_ = 0;
  std::vector<std::int64_t> times_ms_;
  std::vector<Metric> metrics_;
  /// For each metric, 1 more than its place in `metrics_`, or 0.
  std::array<std::uint8_t, kMetricCount> places_{};
  /// `kRows` for each of `metrics_`.
  std::vector<Fixed> values_;
  std::vector<std::int64_t> counter_mj_;
  std::vector<OwnerChange> owners_;
};

}  // namespace gputally::samples
