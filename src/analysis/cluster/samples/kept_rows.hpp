#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "analysis/cluster/samples/window.hpp"

namespace gputally::samples {

/// A copy of a few rows of one device, to be added to a track later or elsewhere.
struct KeptRows {
  /// Neighbours that came alike.
  struct Run {
    std::uint32_t rows = 0;
    OwnerId owner = kNoOwner;
    std::uint32_t input = 0;
    /// No series runs from one region into another.
    std::uint32_t region = 0;
    std::uint8_t metrics = 0;
    bool has_counter = false;
    bool skips_empty_rows = false;

    friend bool operator==(const Run&, const Run&) = default;
  };

  std::vector<Run> runs;
  /// Those of each run in turn.
  std::vector<Metric> metrics;
  std::vector<std::int64_t> times_ms;
  std::vector<Fixed> values;
  std::vector<std::int64_t> counter_mj;

  static KeptRows of(const Window& window);
  void add(const Rows& rows, std::size_t region);
  void for_each(const std::function<void(const Rows& rows, std::size_t region)>& visit) const;

  friend bool operator==(const KeptRows&, const KeptRows&) = default;
};

}  // namespace gputally::samples
