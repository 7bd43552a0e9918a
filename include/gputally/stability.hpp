#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace gputally {

/// When repeated measurements have settled. It is relative, so it suits any workload and any unit.
struct StoppingRule {
  /// How far the confidence interval may reach either way, as a part of the mean.
  double tolerance = 0.02;
  double confidence = 0.95;
  /// At least 3.
  std::size_t min_trials = 5;
};

struct Stability {
  /// How many values the figures are of: all, or the later half if only that is free of drift.
  std::size_t trials = 0;
  std::optional<double> mean;
  /// The confidence interval is the mean, give or take this. Missing for fewer than two values.
  std::optional<double> margin;
  /// A trend beyond chance carries the values further than the tolerance.
  bool is_drifting = false;
  bool is_stable = false;
};

/// Judges values in the order in which they were measured. Throws `Error` for an impossible rule,
/// or a value that is not finite.
Stability stability_of(std::span<const double> values, const StoppingRule& rule = {});

}  // namespace gputally
