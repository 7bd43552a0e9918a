#include "control/pipeline/plan_source.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace gputally::stages {
namespace {

constexpr const char* kPlanAnew = "Make a plan for this pipeline, or give none and let it profile.";

}  // namespace

void check_fit(const PipelinePlan& plan, const PipelineShape& shape) {
  const auto wanted = instructions_of(shape);
  if (plan.instructions.size() != wanted.size()) {
    throw Error(fmt::format("the plan is for {}, but the pipeline has {}",
                            counted(std::ssize(plan.instructions), "stage"), wanted.size()),
                kPlanAnew);
  }
  for (std::size_t stage = 0; stage < wanted.size(); ++stage) {
    if (plan.instructions[stage] == wanted[stage]) continue;
    throw Error(fmt::format("the plan's {} for stage {} are not the {} that {} runs with {} "
                            "microbatches, in their order",
                            counted(std::ssize(plan.instructions[stage]), "instruction"), stage,
                            wanted[stage].size(), name_of(shape.schedule), shape.microbatches),
                kPlanAnew);
  }
}

Warning no_straggler_plan() {
  return {.id = "pipeline-no-straggler-plan",
          .text = "The plan has no clocks for a straggler, so the pipeline keeps its usual ones.",
          .remedy = "Give a profile, or a plan that gputally has made."};
}

Directive directive_from(const PipelinePlan& plan) {
  Directive directive{.clocks_mhz = plan.chosen.clocks_mhz};
  if (plan.chosen.cost && plan.baseline && plan.baseline->energy_j > 0)
    directive.planned_saving_fraction = 1 - (plan.chosen.cost->energy_j / plan.baseline->energy_j);
  return directive;
}

}  // namespace gputally::stages
