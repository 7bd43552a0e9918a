#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/pipeline.hpp"

namespace gputally {
namespace {

constexpr const char* kProfileAgain = "Profile every instruction of every stage at each clock.";

using ClocksByInstruction = std::map<Instruction, std::set<int>>;

/// One instruction's sweep may end at a higher clock than another's, but may not skip one.
void check_stage(int stage, const ClocksByInstruction& clocks) {
  for (const Instruction needed : {Instruction::kForward, Instruction::kBackward}) {
    if (!clocks.contains(needed))
      throw Error(fmt::format("stage {} has no {} rows", stage, name_of(needed)), kProfileAgain);
  }
  std::set<int> all;
  for (const auto& [instruction, own] : clocks) all.insert(own.begin(), own.end());
  for (const auto& [instruction, own] : clocks) {
    for (const int clock_mhz : all) {
      if (clock_mhz < *own.begin() || own.contains(clock_mhz)) continue;
      throw Error(fmt::format("there is a hole: stage {} has no {} row at {} MHz", stage,
                              name_of(instruction), clock_mhz),
                  "Add the row, or remove the stage's other rows at that clock.");
    }
  }
}

}  // namespace

void check_cost(const InstructionCost& cost) {
  if (cost.stage < 0 || cost.stage >= kMostPipelineStages)
    throw Error(fmt::format("{} is not a stage", cost.stage),
                fmt::format("Number the stages from 0, up to {}.", kMostPipelineStages - 1));
  if (cost.clock_mhz < 1 || cost.clock_mhz > kHighestClockMhz)
    throw Error(fmt::format("{} is not a clock", cost.clock_mhz), "Give it in MHz.");
  const auto check = [&](std::string_view what, double value, double least, double most,
                         const char* remedy) {
    if (value >= least && value <= most) return;
    const char* fault = value > most ? "too large" : "too small";
    if (value < 0) fault = "negative";
    if (std::isnan(value)) fault = "not a number";
    throw Error(fmt::format("the {} of stage {}'s {} at {} MHz is {}: {}", what, cost.stage,
                            name_of(cost.instruction), cost.clock_mhz, fault, value),
                remedy);
  };
  check("time", cost.time_s, 1e-7, 1e4, "Give the seconds that one instruction takes, above 0.");
  check("energy", cost.energy_j, 1e-9, 1e9, "Give the joules that one instruction needs, above 0.");
}

void check_blocking_power(double power_w) {
  if (power_w >= 0 && power_w <= 1e5) return;
  throw UsageError(fmt::format("{} is not a blocking power", power_w),
                   "Give the watts that one GPU draws while it waits, from 0 to 100,000.");
}

int check_profile(const PipelineProfile& profile) {
  if (profile.costs.empty()) throw Error("the profile has no rows", kProfileAgain);
  if (profile.blocking_power_w) check_blocking_power(*profile.blocking_power_w);
  std::map<int, ClocksByInstruction> stages;
  for (const InstructionCost& cost : profile.costs) {
    check_cost(cost);
    std::set<int>& clocks = stages[cost.stage][cost.instruction];
    if (!clocks.insert(cost.clock_mhz).second) {
      throw Error(fmt::format("stage {} has two {} rows at {} MHz", cost.stage,
                              name_of(cost.instruction), cost.clock_mhz),
                  "Keep one, such as their mean.");
    }
    if (clocks.size() > kMostProfiledClocks) {
      throw Error(
          fmt::format("stage {} has over {}", cost.stage, counted(kMostProfiledClocks, "clock")),
          "Keep only clocks that the GPU supports.");
    }
  }
  const int count = stages.rbegin()->first + 1;
  for (int stage = 0; stage < count; ++stage) {
    if (!stages.contains(stage))
      throw Error(fmt::format("stage {} is missing, though there is a stage {}", stage, count - 1),
                  "Add its rows, and number the stages from 0.");
    check_stage(stage, stages[stage]);
  }
  return count;
}

const ClockPlan& PipelinePlan::for_straggler(double straggler) const {
  check_straggler(straggler);
  if (straggler == 1 || !baseline || !blocking_power_w || !chosen.cost) return chosen;
  const double until_s = straggler * baseline->time_s;
  const double waiting_w = *blocking_power_w * static_cast<double>(instructions.size());
  const auto energy_j = [&](const IterationCost& cost) {
    return cost.energy_j + (waiting_w * (until_s - cost.time_s));
  };
  // If `chosen` is slower than the straggler, then it is what the job has agreed to wait for.
  const double deadline_s = std::max(until_s, chosen.cost->time_s);
  const ClockPlan* best = &chosen;
  for (const ClockPlan& point : frontier) {
    if (point.cost && point.cost->time_s <= deadline_s &&
        energy_j(*point.cost) < energy_j(*best->cost))
      best = &point;
  }
  return *best;
}

void check_straggler(double straggler) {
  if (straggler >= 1 && straggler <= 1000) return;
  throw UsageError(fmt::format("{} is not a straggler's slowdown", straggler),
                   "Give its time over the usual, from 1 to 1,000: 1.2 is 20% slower.");
}

}  // namespace gputally
