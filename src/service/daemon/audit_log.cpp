#include "service/daemon/audit_log.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "launch/descriptor.hpp"

namespace gputally::service::daemon {
namespace {

constexpr std::size_t kMostWaitingLines = 4096;
constexpr double kSecondsPerRefusal = 0.1;
constexpr double kBurstOfRefusals = 100;

}  // namespace

AuditLog::AuditLog(std::string path) : path_(std::move(path)) {
  if (path_.empty() || append("")) return;
  throw Error(fmt::format("cannot write the audit log {}: {}", path_,
                          std::generic_category().message(errno)),
              "Name a file in a folder that exists, and that the daemon's user may write to.");
}

/// The file is opened for each line, so that logrotate need tell nobody.
bool AuditLog::append(std::string_view line) const {
  if (path_.empty()) return launch::write_all(STDERR_FILENO, line);
  const launch::Descriptor file(
      open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  return file && launch::write_all(file.number(), line);
}

void AuditLog::record(std::string_view event, const Json::Members& details) {
  Json::Members members{
      {"schema", 1}, {"time_unix_s", std::round(unix_now_s() * 1e3) / 1e3}, {"event", event}};
  members.insert(members.end(), details.begin(), details.end());
  const std::int64_t lost = lost_lines_.exchange(0);
  if (lost > 0) members.emplace_back("lines_lost", lost);
  const auto lose = [this, lost](const Failure& /*why*/) { lost_lines_ += lost + 1; };
  const auto write = [this, lose, line = Json::object(members).text() + '\n'] {
    if (!append(line)) lose({});
  };
  worker_.submit({.run = write, .give_up = lose}, kMostWaitingLines);
}

void AuditLog::record(std::string_view event, const Caller& caller, const Json::Members& details) {
  Json::Members members{{"caller", caller.name()}};
  if (caller.peer.credentials) {
    members.emplace_back("pid", caller.peer.credentials->pid);
  } else {
    members.emplace_back("address", caller.peer.address);
  }
  members.insert(members.end(), details.begin(), details.end());
  record(event, members);
}

void AuditLog::record_refusal(const Caller& caller, std::string_view request,
                              std::string_view reason) {
  ++refusals_;
  if (has_room_for_refusal()) {
    record("refused", caller, {{"request", excerpt(request, 300)}, {"reason", reason}});
  } else {
    ++lost_lines_;
  }
}

bool AuditLog::has_room_for_refusal() {
  const std::scoped_lock lock(mutex_);
  const double now_s = monotonic_s();
  const double paid_until_s = std::max(refusals_paid_until_s_, now_s) + kSecondsPerRefusal;
  if (paid_until_s - now_s > kBurstOfRefusals * kSecondsPerRefusal) return false;
  refusals_paid_until_s_ = paid_until_s;
  return true;
}

}  // namespace gputally::service::daemon
