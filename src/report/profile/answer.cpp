#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/figures.hpp"
#include "base/text.hpp"
#include "report/profile/diagnosis_sections.hpp"
#include "report/profile/short_names.hpp"

namespace gputally::profile {
namespace {

/// Above this, the kernels themselves are what is left to tune.
constexpr double kKernelBoundShare = 0.7;

std::string as_clause(std::string title) {
  title.front() = to_lower(title.front());
  return title;
}

std::string with_nothing_to_mend(const Diagnosis& diagnosis, const TimeShares& time) {
  const DeviceDiagnosis& device =
      *std::ranges::find_if(diagnosis.devices, &DeviceDiagnosis::is_judged);
  if (device.work_count < 2) return "One piece of work is too little to show what slows a job.";
  if (!(share_of(time[TimeUse::kCompute], time.total_ns()) >= kKernelBoundShare) ||
      device.critical_path.work.empty()) {
    const TimeUseName& most = *std::ranges::max_element(
        kTimeUses, {}, [&](const TimeUseName& each) { return time[each.use]; });
    return fmt::format("No change stands out. The largest part of the time is \"{}\".", most.label);
  }
  const CriticalWork& top = device.critical_path.work.front();
  return fmt::format(
      "Little holds the kernels up, so only faster kernels would help. The largest on the critical "
      "path is {}, with {} of the time.",
      bare_kernel_name(top.name),
      readable_share(share_of(top.total_ns, device.span.duration_ns())));
}

}  // namespace

std::vector<std::string> answer_for(const Diagnosis& diagnosis) {
  std::vector<std::string> answer;
  const auto is_sized = [](const Finding& finding) {
    return static_cast<bool>(finding.recoverable_s);
  };
  const auto judged = std::ranges::count_if(diagnosis.devices, &DeviceDiagnosis::is_judged);
  if (!diagnosis.findings.empty() && !is_sized(diagnosis.findings.front())) {
    const Finding& fault = diagnosis.findings.front();
    answer.push_back(fmt::format("{}. {}", fault.title, fault.evidence));
  }
  if (judged == 0) return answer;

  const TimeShares time = mean_time(diagnosis);
  if (time.total_ns() == 0) {
    answer.emplace_back("The work in the capture takes no measurable time.");
    return answer;
  }
  answer.push_back(fmt::format(
      "{} idle for {} of {}.",
      judged == 1 ? "The GPU was" : fmt::format("On average, the {} GPUs were", judged),
      readable_share(share_of(time.idle_ns(), time.total_ns())), readable_ns(time.total_ns())));
  const auto first = std::ranges::find_if(diagnosis.findings, is_sized);
  if (first == diagnosis.findings.end()) {
    answer.push_back(with_nothing_to_mend(diagnosis, time));
    return answer;
  }
  const Nanoseconds won_ns = std::llround(*first->recoverable_s * 1e9);
  answer.push_back(fmt::format("The main problem is that {}: mending it would win up to {}, or {}.",
                               as_clause(first->title), readable_ns(won_ns),
                               readable_share(share_of(won_ns, time.total_ns()))));
  answer.push_back(first->evidence);
  return answer;
}

}  // namespace gputally::profile
