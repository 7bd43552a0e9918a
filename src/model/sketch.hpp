#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/maybe.hpp"
#include "model/metrics.hpp"

namespace gputally {

/// The distribution of any number of readings, in 64 KiB. Values are in the metric's unit.
class Sketch {
 public:
  /// A quantile is within this share of a reading that has its rank.
  static constexpr double kRelativeError = 1.0 / 256;

  /// Ignores `kNoReading`.
  void add(std::span<const Fixed> readings);
  /// As if `reading` had come so many times.
  void add(Fixed reading, std::int64_t times);
  void merge(const Sketch& other);

  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] Maybe<> quantile(double fraction) const;
  /// The readings within `kRelativeError` of `limit` may fall on either side.
  [[nodiscard]] Maybe<> share_up_to(double limit) const;
  /// Each bin that holds readings, in rising order, by the value that stands for it.
  void for_each_bin(const std::function<void(double value, std::int64_t count)>& visit) const;

  friend bool operator==(const Sketch&, const Sketch&) = default;

 private:
  std::vector<std::int64_t> counts_;
};

}  // namespace gputally
