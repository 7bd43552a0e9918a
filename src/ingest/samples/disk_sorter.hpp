#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/big_vector.hpp"
#include "base/temporary_file.hpp"
#include "model/telemetry.hpp"

namespace gputally {

/// One cell of a row that is out of order. Every member takes part in the order, so that it does
/// not depend on the order of arrival.
struct LooseReading {
  /// Stand in `metric` for what is none.
  static constexpr std::uint8_t kCounter = kMetricCount;
  static constexpr std::uint8_t kEmptyRow = kMetricCount + 1;

  std::uint32_t device = 0;
  std::int64_t time_ms = 0;
  std::uint16_t input = 0;
  std::uint8_t metric = 0;
  OwnerId owner = kNoOwner;
  std::int64_t value = 0;

  friend auto operator<=>(const LooseReading&, const LooseReading&) = default;
};

/// Sorts any number of readings in bounded memory.
class DiskSorter {
 public:
  explicit DiskSorter(std::size_t run_length) : run_length_(run_length) {}

  void add(const LooseReading& reading);
  /// Whether there are so many that some are on disk.
  [[nodiscard]] bool has_spilled() const { return file_.has_value(); }
  /// Call once, after the last `add`.
  void drain(const std::function<void(const LooseReading&)>& visit);

 private:
  void write_run();
  void merge_runs(const std::function<void(const LooseReading&)>& visit) const;

  std::size_t run_length_;
  BigVector<LooseReading> run_;
  std::optional<TemporaryFile> file_;
};

}  // namespace gputally
