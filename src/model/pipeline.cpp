#include "model/pipeline.hpp"

#include <algorithm>
#include <array>
#include <string>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gputally {
namespace {

// These follow the order of their enums.
constexpr auto kInstructionNames =
    std::to_array<std::string_view>({"forward", "backward", "recompute"});
constexpr auto kScheduleNames =
    std::to_array<std::string_view>({"1f1b", "gpipe", "interleaved", "early-recomputation"});

/// An interleaved GPU takes this many microbatches through one chunk before it turns to the next.
/// Megatron takes one for each GPU. PyTorch does too, and allows other numbers of microbatches.
int microbatches_per_round(const PipelineShape& shape) {
  const int rounds = std::max(1, shape.microbatches / shape.gpus);
  if (shape.microbatches % rounds != 0) {
    throw Error(fmt::format("{} microbatches cannot be interleaved on {} GPUs in equal rounds",
                            shape.microbatches, shape.gpus),
                fmt::format("Use a multiple of {}.", shape.gpus));
  }
  return shape.microbatches / rounds;
}

void check_shape(const PipelineShape& shape) {
  if (shape.gpus < 1 || shape.microbatches < 1 || shape.chunks < 1)
    throw Error("a pipeline needs a stage, a microbatch and a chunk", "Give at least 1 of each.");
  if (shape.chunks > 1 && shape.schedule != PipelineSchedule::kInterleaved)
    throw Error(fmt::format("{} has one chunk on each GPU", name_of(shape.schedule)),
                "Choose the interleaved schedule, or leave the chunks out.");
  const double kinds = shape.schedule == PipelineSchedule::kEarlyRecomputation ? 3 : 2;
  if (kinds * shape.gpus * shape.chunks * shape.microbatches > kMostPipelineInstructions) {
    throw Error(fmt::format("an iteration would have more than {}",
                            counted(kMostPipelineInstructions, "instruction")),
                "Plan for fewer microbatches.");
  }
}

/// Every schedule runs some forwards, then a forward and a backward in turn, then the other
/// backwards. This is the number of the first.
int warm_up_of(const PipelineShape& shape, int gpu, int round) {
  const int gpus_after = shape.gpus - 1 - gpu;
  if (shape.schedule == PipelineSchedule::kGpipe) return shape.microbatches;
  if (shape.schedule != PipelineSchedule::kInterleaved) return gpus_after;
  return ((shape.chunks - 1) * round) + (2 * gpus_after);
}

std::vector<PipelineStep> steps_of(const PipelineShape& shape, int gpu) {
  const int round =
      shape.schedule == PipelineSchedule::kInterleaved ? microbatches_per_round(shape) : 1;
  std::vector<PipelineStep> steps;
  const auto add = [&](Instruction instruction, int turn) {
    const int visit = turn / round % shape.chunks;
    const int chunk = instruction == Instruction::kForward ? visit : shape.chunks - 1 - visit;
    steps.push_back({.instruction = instruction,
                     .stage = (chunk * shape.gpus) + gpu,
                     .microbatch = (turn / (round * shape.chunks) * round) + (turn % round)});
  };
  const int turns = shape.microbatches * shape.chunks;
  const int warm_up = std::min(warm_up_of(shape, gpu, round), turns);
  for (int turn = 0; turn < turns + warm_up; ++turn) {
    if (turn < turns) add(Instruction::kForward, turn);
    if (turn < warm_up) continue;
    if (shape.schedule == PipelineSchedule::kEarlyRecomputation)
      add(Instruction::kRecompute, turn - warm_up);
    add(Instruction::kBackward, turn - warm_up);
  }
  return steps;
}

}  // namespace

std::string_view name_of(Instruction instruction) {
  return kInstructionNames.at(static_cast<std::size_t>(instruction));
}

std::string_view name_of(PipelineSchedule schedule) {
  return kScheduleNames.at(static_cast<std::size_t>(schedule));
}

std::optional<Instruction> instruction_named(std::string_view name) {
  // lowtime's word.
  if (equals_ignoring_case(name, "recomputation")) return Instruction::kRecompute;
  for (std::size_t i = 0; i < kInstructionNames.size(); ++i) {
    if (equals_ignoring_case(name, kInstructionNames[i])) return static_cast<Instruction>(i);
  }
  return std::nullopt;
}

Instruction instruction_for(std::string_view name) {
  if (const auto instruction = instruction_named(name)) return *instruction;
  throw Error(fmt::format("'{}' is not an instruction", excerpt(name)),
              "Write forward, backward or recompute.");
}

PipelineSchedule pipeline_schedule_named(std::string_view name) {
  for (std::size_t i = 0; i < kScheduleNames.size(); ++i) {
    if (folded(name) == folded(kScheduleNames[i])) return static_cast<PipelineSchedule>(i);
  }
  throw Error(fmt::format("'{}' is not a pipeline schedule", excerpt(name)),
              "Choose 1f1b, gpipe, interleaved or early-recomputation.");
}

std::vector<std::vector<PipelineStep>> running_order(const PipelineShape& shape) {
  check_shape(shape);
  std::vector<std::vector<PipelineStep>> order;
  order.reserve(shape.gpus);
  for (int gpu = 0; gpu < shape.gpus; ++gpu) order.push_back(steps_of(shape, gpu));
  return order;
}

std::vector<std::vector<Instruction>> instructions_of(const PipelineShape& shape) {
  std::vector<std::vector<Instruction>> instructions;
  for (const auto& steps : running_order(shape)) {
    auto& own = instructions.emplace_back();
    for (const PipelineStep& step : steps) own.push_back(step.instruction);
  }
  return instructions;
}

}  // namespace gputally
