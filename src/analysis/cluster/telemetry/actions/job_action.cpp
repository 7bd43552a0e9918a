#include "analysis/cluster/telemetry/actions/job_action.hpp"

#include <array>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "analysis/cluster/findings/wording.hpp"
#include "analysis/cluster/telemetry/actions/phrases.hpp"
#include "analysis/cluster/telemetry/actions/use_tally.hpp"

namespace gputally::actions {
namespace {

constexpr std::array kJobActions{
    &kStalledJobs,      //
    &kNeverUsedGpus,    //
    &kUnusedGpus,       //
    &kIdleTails,        //
    &kSmallerGpu,       //
    &kMemoryBoundJobs,  //
};

std::optional<Finding> finding_of(const ClusterContext& context, const std::vector<Case>& cases,
                                  const JobAction& action) {
  UseTally tally(context);
  for (const Case& each : cases) {
    if (each.action == &action) tally.add(*each.use, each.gpu_s);
  }
  if (tally.empty()) return std::nullopt;

  const JobUse& example = tally.example();
  Advice advice = action.advise(context, example);
  Finding finding =
      tally.sized({.id = std::string(action.id),
                   .title = std::string(action.title),
                   .evidence = fmt::format("{} One run of {} {}.", tally.sources_text(),
                                           workload_name(context, *example.job), advice.symptom),
                   .assumption = std::string(action.assumption) + tally.basis_text(),
                   .next_step = fmt::format("Start with {}. {}",
                                            workload_name(context, *example.job), advice.remedy),
                   .command = std::move(advice.line)});
  if (!action.frees_gpus) finding.gpu_hours = 0;
  return finding;
}

}  // namespace

std::vector<Case> find_cases(const ClusterContext& context, const Join& join,
                             const Exemptions& exemptions) {
  std::vector<Case> cases;
  for (const JobUse& use : join.jobs) {
    if (exemptions.covers(*use.job)) continue;
    for (const JobAction* action : kJobActions) {
      const double gpu_s = action->size_gpu_s(context, use);
      if (gpu_s > 0) cases.push_back({.action = action, .use = &use, .gpu_s = gpu_s});
    }
  }
  return cases;
}

std::vector<Finding> findings_of(const ClusterContext& context, const std::vector<Case>& cases) {
  std::vector<Finding> found;
  for (const JobAction* action : kJobActions) {
    if (auto finding = finding_of(context, cases, *action)) found.push_back(*std::move(finding));
  }
  return found;
}

}  // namespace gputally::actions
