#pragma once

#include <span>

#include <gputally/pipeline_plan.hpp>

namespace gputally::stages {

/// Gathers the ranks' costs into one profile, a clock at a time.
class ProfileMerger {
 public:
  /// Peers, which have the same stages, are averaged.
  void add_clock(std::span<const PipelineProfile> ranks);
  /// The last two clocks made no instruction cheaper, counting the waiting that it replaces.
  [[nodiscard]] bool has_passed_the_cheapest() const { return clocks_without_gain_ >= 2; }
  [[nodiscard]] const PipelineProfile& profile() const { return profile_; }

 private:
  [[nodiscard]] bool is_cheapest_yet(const InstructionCost& cost) const;

  PipelineProfile profile_;
  int clocks_without_gain_ = 0;
};

}  // namespace gputally::stages
