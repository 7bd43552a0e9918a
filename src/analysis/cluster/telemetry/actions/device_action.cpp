#include "analysis/cluster/telemetry/actions/device_action.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "analysis/cluster/findings/wording.hpp"
#include "analysis/cluster/telemetry/actions/phrases.hpp"
#include "analysis/cluster/telemetry/actions/use_tally.hpp"
#include "base/text.hpp"

namespace gputally::actions {
namespace {

using findings::shown;

constexpr std::size_t kShownSuspects = 5;

std::string drain_line(const ClusterContext& context, const Drain& drain) {
  const Device& device = *drain.suspects.front().device;
  const auto& jobs = context.table().jobs;
  if (device.node.empty() || jobs.empty()) return drain.check;
  const std::string node = shell_quoted(shown(context, Names::Kind::kNode, device.node));
  if (is_pod(context, jobs[0])) return fmt::format("kubectl drain {} --ignore-daemonsets", node);
  return fmt::format("scontrol update NodeName={} State=DRAIN Reason={}", node,
                     shell_quoted("GPU " + drain.reason));
}

std::string suspects_text(const ClusterContext& context, const std::vector<Suspect>& suspects) {
  std::string text;
  for (const Suspect& suspect : suspects | std::views::take(kShownSuspects)) {
    text += fmt::format("{} {}. ", gpu_name(context, *suspect.device), suspect.symptom);
  }
  if (suspects.size() > kShownSuspects)
    text += fmt::format("Not listed: {} more. ", suspects.size() - kShownSuspects);
  return text;
}

}  // namespace

std::string gpu_name(const ClusterContext& context, const Device& device) {
  std::string name = "GPU";
  if (parse_digits(device.gpu)) {
    name += ' ' + device.gpu;
  } else if (const std::string& id = device.gpu.empty() ? device.uuid : device.gpu; !id.empty()) {
    name += ' ' + shown(context, Names::Kind::kNode, id);
  }
  return device.node.empty() ? name
                             : name + " of " + shown(context, Names::Kind::kNode, device.node);
}

std::optional<Finding> drain_finding(const ClusterContext& context, const Join& join, Drain drain) {
  if (drain.suspects.empty()) return std::nullopt;
  std::unordered_set<const Device*> suspected;
  for (const Suspect& suspect : drain.suspects) suspected.insert(suspect.device);

  std::unordered_set<const Device*> used;
  UseTally tally(context);
  for (const JobUse& use : join.jobs) {
    double gpu_s = 0;
    for (const GpuUse& gpu : use.gpus) {
      if (!suspected.contains(gpu.device)) continue;
      used.insert(gpu.device);
      gpu_s += gpu.split.total_s();
    }
    if (gpu_s > 0) tally.add(use, gpu_s);
  }
  if (context.selection.filter.narrows())
    std::erase_if(drain.suspects, [&](const Suspect& each) { return !used.contains(each.device); });
  if (drain.suspects.empty()) return std::nullopt;

  Finding finding = tally.sized(drain.finding);
  finding.gpu_hours = 0;
  finding.title = fmt::format("{} {}", counted(std::ssize(drain.suspects), "GPU"), drain.reason);
  finding.evidence = suspects_text(context, drain.suspects);
  if (!tally.empty()) {
    finding.evidence += fmt::format("{} spent {} there.", counted(finding.job_count, "job"),
                                    findings::gpu_hours_text(tally.gpu_s()));
  }
  finding.evidence = std::string(trim(finding.evidence));
  finding.command = drain_line(context, drain);
  return finding;
}

}  // namespace gputally::actions
