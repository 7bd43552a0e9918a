#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "formats/recording/recording.hpp"
#include "meter/sample.hpp"

namespace gputally {

/// Turns one device's samples into a recording's rows, a step apart.
///
/// A row's power is the mean from the row before it to the row after it. Trapezoids of such means
/// add up to exactly the meter's energy, which trapezoids of readings do not. Its other values are
/// of the step that it begins, since a report holds each until the next.
class RowMaker {
 public:
  struct Plan {
    /// On the monotonic clock.
    double begin_s = 0;
    double step_s = 1;
    double unix_offset_s = 0;
    double share = 1;
  };

  explicit RowMaker(Plan plan) : plan_(plan), step_begin_s_(plan.begin_s) {}

  void add(const meter::Sample& sample);
  /// The totals at `Plan::begin_s`, which are known only once the counter has ticked. There are no
  /// rows before this call.
  void begin(const meter::Totals& totals);
  [[nodiscard]] bool has_begun() const { return has_begun_; }

  /// The rows that are settled, from before `until_s`.
  std::vector<recording::Row> take(double until_s);
  /// All the rest, with a last one at `end_s`. Without the totals there, it is as near as the
  /// samples reach.
  std::vector<recording::Row> finish(double end_s, const std::optional<meter::Totals>& totals);

 private:
  struct Mark {
    double time_s = 0;
    meter::Totals totals;
  };
  struct Step {
    double length_s = 0;
    /// Missing if any of it was not observed.
    Maybe<> energy_j;
  };

  [[nodiscard]] meter::Totals totals_at(double time_s) const;
  void take_readings(double until_s, recording::Row& row);
  recording::Row close_step(double end_s);

  Plan plan_;
  std::deque<Mark> marks_;
  std::deque<meter::Sample> samples_;
  bool has_begun_ = false;
  double step_begin_s_;
  std::optional<Step> last_step_;
  recording::Row last_row_;
  double energy_j_ = 0;
};

}  // namespace gputally
