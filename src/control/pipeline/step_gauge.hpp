#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include <gputally/meter.hpp>
#include <gputally/pipeline.hpp>

namespace gputally::stages {

/// Measures steps on one GPU, and never waits for its counter.
class StepGauge {
 public:
  /// The first step begins now. The meter must outlive it.
  StepGauge(const Meter& meter, double least_s);

  /// Ends a step and begins the next.
  void mark();
  /// Nothing until there are enough steps.
  [[nodiscard]] std::optional<StepCost> cost() const;

 private:
  const Meter* meter_;
  double least_s_;
  /// Those that the counter has yet to pass. The last is open.
  std::deque<Window> windows_;
  std::vector<StepCost> steps_;
  double measured_s_ = 0;
};

/// Leaves out steps of over twice the median time, which held a checkpoint or an evaluation.
StepCost usual_cost(std::span<const StepCost> steps);
/// Of ranks that step together.
StepCost joint_cost(std::span<const StepCost> ranks);

}  // namespace gputally::stages
