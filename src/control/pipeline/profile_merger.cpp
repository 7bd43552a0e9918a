#include "control/pipeline/profile_merger.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

namespace gputally::stages {

void ProfileMerger::add_clock(std::span<const PipelineProfile> ranks) {
  if (profile_.costs.empty()) {
    double sum_w = 0;
    for (const PipelineProfile& rank : ranks) sum_w += rank.blocking_power_w.value();
    profile_.blocking_power_w = sum_w / static_cast<double>(ranks.size());
  }
  std::map<std::pair<int, Instruction>, std::vector<InstructionCost>> by_kind;
  for (const PipelineProfile& rank : ranks) {
    for (const InstructionCost& cost : rank.costs)
      by_kind[{cost.stage, cost.instruction}].push_back(cost);
  }
  ++clocks_without_gain_;
  for (const auto& [kind, peers] : by_kind) {
    InstructionCost mean{
        .stage = kind.first, .instruction = kind.second, .clock_mhz = peers.front().clock_mhz};
    for (const InstructionCost& peer : peers) {
      mean.time_s += peer.time_s / static_cast<double>(peers.size());
      mean.energy_j += peer.energy_j / static_cast<double>(peers.size());
    }
    if (is_cheapest_yet(mean)) clocks_without_gain_ = 0;
    profile_.costs.push_back(mean);
  }
}

bool ProfileMerger::is_cheapest_yet(const InstructionCost& cost) const {
  const auto beyond_waiting_j = [this](const InstructionCost& each) {
    return each.energy_j - (*profile_.blocking_power_w * each.time_s);
  };
  return std::ranges::none_of(profile_.costs, [&](const InstructionCost& other) {
    return other.stage == cost.stage && other.instruction == cost.instruction &&
           beyond_waiting_j(other) <= beyond_waiting_j(cost);
  });
}

}  // namespace gputally::stages
