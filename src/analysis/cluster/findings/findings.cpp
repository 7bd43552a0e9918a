#include "analysis/cluster/findings/findings.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "analysis/cluster/findings/history.hpp"
#include "analysis/cluster/findings/rules.hpp"

namespace gputally {
namespace {

/// No hour counts twice. The rules take different runs (failed, timed out or interactive), and of
/// the two that take failures, the nodes come first: a node that kills jobs causes crash loops.
constexpr std::array kRules{
    findings::find_failing_nodes,          //
    findings::find_crash_loops,            //
    findings::find_time_limit_losses,      //
    findings::find_interactive_holds,      //
    findings::find_oversized_time_limits,  //
};

}  // namespace

std::vector<Finding> find_cluster_findings(const ClusterContext& context, const SetAside& set_aside,
                                           std::vector<Stakes>* stakes) {
  findings::History history(context.selection);
  if (!set_aside.empty()) history.set_aside(set_aside);
  std::vector<Finding> found;
  for (findings::Rule* rule : kRules) {
    std::optional<Finding> finding = rule(context, history);
    std::vector<Stake> parts = history.take_stakes();
    if (!finding) continue;
    if (stakes != nullptr) stakes->push_back({.finding = finding->id, .parts = std::move(parts)});
    found.push_back(*std::move(finding));
  }
  std::ranges::stable_sort(found, std::greater{}, &Finding::gpu_hours);
  return found;
}

}  // namespace gputally
