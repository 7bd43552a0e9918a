#include "service/daemon/client_process.hpp"

#include <cerrno>
#include <csignal>
#include <optional>

#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.hpp"
#include "device/system_root.hpp"
#include "launch/process_status.hpp"

namespace gputally::service::daemon {
namespace {

/// The same on x86, Arm and POWER, and missing from old headers.
constexpr long kPidfdOpen = 434;
constexpr int kMostAncestors = 64;

std::string process_file(pid_t pid, std::string_view name) {
  return device::read_system_text(fmt::format("/proc/{}/{}", pid, name));
}

std::optional<launch::ProcessStatus> status_of(pid_t pid) {
  return launch::parse_process_status(process_file(pid, "stat"));
}

/// From its title, `slurmstepd: [123.batch]`. Reading a title waits for that process's memory, so
/// it is done only for root's.
std::string job_of_step_daemon(pid_t pid) {
  struct stat folder{};
  if (stat(fmt::format("/proc/{}", pid).c_str(), &folder) != 0 || folder.st_uid != 0) return "";
  const std::string title = process_file(pid, "cmdline");
  std::string_view rest = title;
  take_until(rest, '[');
  const std::string_view job = take_until(rest, '.');
  return parse_digits(job) ? std::string(job) : "";
}

}  // namespace

std::shared_ptr<const ClientProcess> ClientProcess::find(pid_t pid, bool tries_pidfd) {
  if (pid <= 0) return nullptr;
  auto process = std::make_shared<ClientProcess>();
  process->pid_ = pid;
  if (tries_pidfd)
    process->pidfd_ = launch::Descriptor(static_cast<int>(syscall(kPidfdOpen, pid, 0)));
  if (process->pidfd_) return process;
  const auto status = status_of(pid);
  if (status) process->start_time_ = status->start_time;
  // One that died while its request waited has no start time, and so counts as ended.
  const bool is_hidden = !status && (kill(pid, 0) == 0 || errno != ESRCH);
  return is_hidden ? nullptr : process;
}

bool ClientProcess::has_ended() const {
  if (pidfd_) {
    pollfd wanted{.fd = pidfd_.number(), .events = POLLIN};
    return poll(&wanted, 1, 0) > 0;
  }
  const auto status = status_of(pid_);
  return !status || status->has_ended || status->start_time != start_time_;
}

std::string slurm_job_in_cgroups(std::string_view cgroups) {
  for (const std::string_view line : split(cgroups, '\n')) {
    bool is_slurms = false;
    for (const std::string_view part : split(line, '/')) {
      if (is_slurms && part.starts_with("job_") && parse_digits(part.substr(4)))
        return std::string(part.substr(4));
      is_slurms = is_slurms || contains(part, "slurm");
    }
  }
  return "";
}

std::string slurm_job_of(pid_t pid) {
  std::string job = slurm_job_in_cgroups(process_file(pid, "cgroup"));
  for (int depth = 0; job.empty() && pid > 1 && depth < kMostAncestors; ++depth) {
    const auto status = status_of(pid);
    if (!status) break;
    if (status->name == "slurmstepd") job = job_of_step_daemon(pid);
    pid = status->parent;
  }
  return job;
}

}  // namespace gputally::service::daemon
