#include <fmt/format.h>

#include "analysis/profile/findings/rules.hpp"
#include "base/text.hpp"

namespace gputally::profile {
namespace {

Nanoseconds unexplained_ns(const DeviceDiagnosis& device) {
  return device.idle.curable[Cure::kLessHostWork] - named_host_work_ns(device) +
         device.idle.curable[Cure::kNone] + doubtful_loading_ns(device);
}

std::string clue_from(const DeviceDiagnosis& device) {
  const IdleEvidence& idle = device.idle;
  if (device.launches.call.count == 0) return "The capture holds no launches to tell by.";
  if (share_of(doubtful_loading_ns(device), unexplained_ns(device)) > 0.5)
    return "The host was waiting for input, but too seldom to tell a loader from a start-up.";
  if (share_of(idle.curable[Cure::kNone], unexplained_ns(device)) > 0.5) {
    return "Mostly its next work had long been launched, so it waited for an event, for another "
           "process, or for work that the capture lacks.";
  }
  if (idle.gaps_before_upload >= 3 &&
      idle.before_upload_ns > idle.gaps_before_upload * 2 * kMillisecondNs &&
      share_of(idle.before_upload_ns, idle.curable[Cure::kLessHostWork]) > 0.5) {
    return fmt::format("Most of it is in {} that end in an upload, which suggests a data loader.",
                       counted(idle.gaps_before_upload, "gap"));
  }
  return "The host launched nothing meanwhile, and no one range or operator says why.";
}

}  // namespace

std::optional<Finding> cannot_tell(const ProfiledJob& job) {
  const Nanoseconds at_stake_ns = job.mean(unexplained_ns);
  if (!(job.share_of_span(at_stake_ns) >= 2 * kWorthChangingShare)) return std::nullopt;

  const DeviceDiagnosis& device = job.worst(unexplained_ns);
  return job.sized(
      {.id = "cannot-tell",
       .title = "The GPU is idle for a reason that this capture cannot tell",
       .evidence =
           fmt::format("{} stood idle for {} that no other finding explains. {}",
                       job.subject(device), readable_ns(unexplained_ns(device)), clue_from(device)),
       .assumption = "All of that time can be won.",
       .next_step = "Put a range around each part of the loop, such as "
                    "torch.cuda.nvtx.range(\"data loading\"), and record the host's calls too.",
       .command = kRecordCommand},
      at_stake_ns);
}

}  // namespace gputally::profile
