#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gputally/pipeline_plan.hpp>

#include "control/pipeline/power_fit.hpp"
#include "model/pipeline.hpp"

namespace gputally::stages {

/// At most `most` of the supported clocks, falling from the highest to about 45% of it. They are
/// closest at the top, where a little slack is all that most instructions have.
std::vector<int> clock_ladder(const std::vector<int>& supported_mhz, int most);

/// Works out what one GPU's instructions cost at one clock after another. It has no clock of its
/// own, so tests can make up its time.
class StageProfiler {
 public:
  explicit StageProfiler(const std::vector<PipelineStep>& order);

  /// Forgets what was done at the last clock.
  void begin_clock(int clock_mhz);
  /// The GPU turns to that now.
  void turn_to(Activity activity, double now_s);
  [[nodiscard]] Activity activity_of(const PipelineStep& step) const;

  /// From what ran after `since_s`. Nothing until `least_s` of ticks hold enough of everything. The
  /// first clock must hold a long wait, which gives the blocking power.
  std::optional<PipelineProfile> costs(std::span<const TickPower> ticks, double since_s,
                                       double least_s);

 private:
  /// Each is a stage, as a profile counts them, and what it does.
  std::vector<std::pair<int, Instruction>> kinds_;
  int clock_mhz_ = 0;
  bool is_first_clock_ = true;
  Maybe<> blocking_power_w_;
  std::vector<Stretch> stretches_;
  std::optional<Stretch> open_;
};

}  // namespace gputally::stages
