#pragma once

namespace gputally::meter {

/// What adds up along a device's time.
struct Totals {
  double energy_j = 0;
  double unobserved_s = 0;
  double polled_s = 0;
  /// Of the error in energy that was not read from a counter.
  double variance_j2 = 0;

  [[nodiscard]] Totals plus(const Totals& other, double factor = 1) const {
    return {.energy_j = energy_j + (factor * other.energy_j),
            .unobserved_s = unobserved_s + (factor * other.unobserved_s),
            .polled_s = polled_s + (factor * other.polled_s),
            .variance_j2 = variance_j2 + (factor * other.variance_j2)};
  }
};

/// The finest stretch whose energy is known, usually from one tick to the next. A device's segments
/// follow each other without a gap, on the monotonic clock.
struct Segment {
  double begin_s = 0;
  double end_s = 0;
  Totals before;
  Totals own;
  /// Of either end.
  double timing_error_s = 0;
  /// The range of the power that was seen lately, and the most that there could have been.
  double low_w = 0;
  double high_w = 0;
  double ceiling_w = 0;

  [[nodiscard]] double length_s() const { return end_s - begin_s; }
  [[nodiscard]] double mean_w() const { return own.energy_j / length_s(); }
  /// The part by which `mean_w` may be off, for not knowing the ends.
  [[nodiscard]] double blur() const { return 2 * timing_error_s / length_s(); }
  /// Spreads the segment evenly, which is why adjacent windows add up.
  [[nodiscard]] Totals totals_at(double time_s) const {
    return before.plus(own, (time_s - begin_s) / length_s());
  }
};

struct Estimate {
  Totals totals;
  double uncertainty_j = 0;
};

/// From `begin_s`, which lies in `first`, to `end_s`, which lies in `last`.
Estimate estimate(const Segment& first, double begin_s, const Segment& last, double end_s);

}  // namespace gputally::meter
