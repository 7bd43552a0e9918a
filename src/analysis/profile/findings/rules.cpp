#include "analysis/profile/findings/rules.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "base/time.hpp"

namespace gputally::profile {
namespace {

constexpr std::array kSlowdownRules{
    data_loading,       pageable_copies,       exposed_copies, needless_syncs, tiny_kernels,
    no_mixed_precision, exposed_communication, slow_rank,      driver_set_up,  host_work,
    cannot_tell};

}  // namespace

ProfiledJob::ProfiledJob(const Diagnosis& whole) : diagnosis(whole) {
  for (const DeviceDiagnosis& device : whole.devices) {
    if (device.is_judged) devices.push_back(&device);
  }
}

std::int64_t ProfiledJob::mean(const Figure& figure) const {
  double sum = 0;
  for (const DeviceDiagnosis* device : devices) sum += static_cast<double>(figure(*device));
  return static_cast<std::int64_t>(sum / static_cast<double>(devices.size()));
}

const DeviceDiagnosis& ProfiledJob::worst(const Figure& figure) const {
  return **std::ranges::max_element(devices, {},
                                    [&](const DeviceDiagnosis* device) { return figure(*device); });
}

Maybe<> ProfiledJob::share_of_span(Nanoseconds time_ns) const {
  return share_of(time_ns, mean([](const DeviceDiagnosis& each) { return each.time.total_ns(); }));
}

Maybe<> ProfiledJob::busy_share() const {
  return share_of_span(mean([](const DeviceDiagnosis& each) { return each.time.busy_ns(); }));
}

std::string ProfiledJob::subject(const DeviceDiagnosis& device) const {
  if (diagnosis.devices.size() == 1) return "The GPU";
  return device.label.starts_with("rank ") ? capitalised(device.label) : device.label;
}

Finding ProfiledJob::sized(Finding finding, Nanoseconds recoverable_ns) const {
  const double recoverable_s = static_cast<double>(recoverable_ns) / 1e9;
  finding.assumption.front() = to_lower(finding.assumption.front());
  finding.assumption.insert(0, "This supposes that ");
  finding.recoverable_s = recoverable_s;
  finding.gpu_hours = recoverable_s * static_cast<double>(devices.size()) / kHour;
  return finding;
}

ProfiledJob::Figure curable_by(Cure cure) {
  return [cure](const DeviceDiagnosis& device) { return device.idle.curable[cure]; };
}

Nanoseconds within_slack(const DeviceDiagnosis& device, Nanoseconds saved_ns) {
  return std::min(saved_ns, device.host_slack_ns.value_or(saved_ns));
}

Nanoseconds named_host_work_ns(const DeviceDiagnosis& device) {
  return device.host_work ? device.host_work->idle_ns : 0;
}

Nanoseconds doubtful_loading_ns(const DeviceDiagnosis& device) {
  constexpr std::int64_t kFewestStalls = 3;
  return device.idle.loading_gaps < kFewestStalls ? device.idle.inferred_loading_ns : 0;
}

std::vector<Finding> find_slowdowns(const Diagnosis& diagnosis) {
  std::vector<Finding> findings = capture_faults(diagnosis);
  const ProfiledJob job(diagnosis);
  if (job.devices.empty()) return findings;
  const auto faults = std::ssize(findings);
  for (SlowdownRule* rule : kSlowdownRules) {
    if (std::optional<Finding> finding = rule(job)) findings.push_back(std::move(*finding));
  }
  std::ranges::stable_sort(findings.begin() + faults, findings.end(), std::greater{},
                           [](const Finding& finding) { return *finding.recoverable_s; });
  return findings;
}

}  // namespace gputally::profile
