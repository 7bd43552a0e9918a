#pragma once

#include <algorithm>
#include <cmath>

#include "model/usage_summary.hpp"

namespace gputally {

/// A sum in fixed point. What is added and taken away again leaves no trace, as it would in a
/// double, so a figure does not depend on the jobs that came and went before.
class ExactSum {
 public:
  void add(double term) {
    units_ += static_cast<Int128>(std::clamp(term, -kLargestTerm, kLargestTerm) * kUnitsInOne);
  }
  friend ExactSum operator-(ExactSum a, ExactSum b) {
    a.units_ -= b.units_;
    return a;
  }

  [[nodiscard]] double value() const { return static_cast<double>(units_) / kUnitsInOne; }
  /// For GPUs: three thirds are one, though their doubles add up to a little less.
  [[nodiscard]] double whole_if_near() const {
    const double sum = value();
    return std::abs(sum - std::round(sum)) < 1e-9 ? std::round(sum) : sum;
  }

 private:
  static constexpr double kUnitsInOne = 0x1p64;
  /// Beyond any real count, memory in MiB or run in seconds. `limits::kJobs` of them fit.
  static constexpr double kLargestTerm = 1e10;

  Int128 units_ = 0;
};

}  // namespace gputally
