#include "analysis/cluster/telemetry/actions/actions.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>
#include <utility>

#include "analysis/cluster/findings/findings.hpp"
#include "analysis/cluster/telemetry/actions/device_action.hpp"
#include "analysis/cluster/telemetry/actions/evidence.hpp"
#include "analysis/cluster/telemetry/actions/job_action.hpp"
#include "analysis/cluster/telemetry/sightings.hpp"

namespace gputally {
namespace {

constexpr std::array kDeviceActions{
    actions::find_failing_gpus,  //
    actions::find_hot_gpus,      //
    actions::find_power_cap,     //
};

bool is_busy_session(const JobUse& use) {
  return use.job->launch == Launch::kInteractive && actions::is_well_observed(use.split) &&
         use.split.active_s() >= use.split.idle_s();
}

/// What was measured beats what the job records suggest: that a timeout lost its whole run, or
/// that a long session sat idle.
SetAside set_aside(const ClusterContext& context, const Join& join,
                   const actions::Exemptions& exemptions, const std::vector<actions::Case>& cases) {
  if (join.jobs.empty() && exemptions.totals().empty()) return {};
  const auto& jobs = context.table().jobs;
  SetAside aside(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) aside[i] = exemptions.covers(jobs[i]);
  for (const actions::Case& each : cases) {
    if (each.action->frees_gpus) aside[each.use->job - jobs.data()] = true;
  }
  for (const JobUse& use : join.jobs) {
    if (is_busy_session(use)) aside[use.job - jobs.data()] = true;
  }
  return aside;
}

/// A tail lies at the end of what was seen of its job. Other hours lie as its observed time does.
void add_stakes(const ClusterContext& context, const Join& join, const actions::Case& each,
                std::vector<Stake>& parts) {
  const JobUse& use = *each.use;
  const std::vector<Sighting> sightings = sightings_of(use, join.periods);
  if (sightings.empty() || use.split.observed_s() == 0) {
    parts.push_back({.gpu_s = each.gpu_s});
  } else if (each.action == &actions::kIdleTails) {
    const auto end_of = [](const Sighting& seen) { return seen.period.end_s; };
    const double end_s = end_of(std::ranges::max(sightings, {}, end_of));
    const double gpus = std::max(1.0, actions::lasting(context, use, Part::kTail).gpus);
    parts.push_back({.when = between(end_s - (each.gpu_s / gpus), end_s), .gpu_s = each.gpu_s});
  } else {
    for (const Sighting& seen : sightings) {
      const double share = (seen.active_gpu_s + seen.idle_gpu_s) / use.split.observed_s();
      parts.push_back({.when = seen.period, .gpu_s = each.gpu_s * share});
    }
  }
}

std::vector<Stakes> stakes_of(const ClusterContext& context, const Join& join,
                              const std::vector<actions::Case>& cases) {
  std::vector<Stakes> stakes;
  for (const actions::Case& each : cases) {
    if (!each.action->frees_gpus) continue;
    auto own = std::ranges::find(stakes, each.action->id, &Stakes::finding);
    if (own == stakes.end())
      own =
          stakes.insert(own, {.finding = std::string(each.action->id), .rests_on_telemetry = true});
    add_stakes(context, join, each, own->parts);
  }
  return stakes;
}

}  // namespace

std::vector<Finding> find_actions(const ClusterContext& context, const Join& join,
                                  std::vector<Stakes>* stakes) {
  const actions::Exemptions exemptions(context, join);
  std::vector<Finding> found;
  for (actions::DeviceAction* action : kDeviceActions) {
    if (context.telemetry == nullptr) break;
    if (auto finding = action(context, join, exemptions)) found.push_back(*std::move(finding));
  }
  const std::vector<actions::Case> cases = actions::find_cases(context, join, exemptions);
  if (stakes != nullptr) *stakes = stakes_of(context, join, cases);
  std::ranges::move(actions::findings_of(context, cases), std::back_inserter(found));
  std::ranges::move(
      find_cluster_findings(context, set_aside(context, join, exemptions, cases), stakes),
      std::back_inserter(found));
  std::ranges::stable_sort(found, std::greater{}, [](const Finding& finding) {
    return std::pair(finding.gpu_hours, finding.saved_gpu_kwh.value_or(0));
  });
  return found;
}

}  // namespace gputally
