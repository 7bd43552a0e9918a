#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "service/daemon/caller.hpp"
#include "service/daemon/json.hpp"
#include "service/daemon/worker.hpp"

namespace gputally::service::daemon {

/// Who changed what and who was refused, a JSON object to a line. No call waits for the disk. A
/// line that is lost is counted, and the next that is written says how many were.
class AuditLog {
 public:
  /// Without a path it is standard error. An `Error` if the file cannot be written.
  explicit AuditLog(std::string path);

  void record(std::string_view event, const Json::Members& details);
  void record(std::string_view event, const Caller& caller, const Json::Members& details);
  /// Anybody can bring these about, so only so many a second are kept.
  void record_refusal(const Caller& caller, std::string_view request, std::string_view reason);

  void flush() { worker_.drain(); }
  [[nodiscard]] std::int64_t refusals() const { return refusals_; }

 private:
  [[nodiscard]] bool append(std::string_view line) const;
  bool has_room_for_refusal();

  std::string path_;
  std::atomic<std::int64_t> lost_lines_ = 0;
  std::atomic<std::int64_t> refusals_ = 0;
  std::mutex mutex_;
  double refusals_paid_until_s_ = 0;
  Worker worker_{"The audit log", {.patience_s = 1}};
};

}  // namespace gputally::service::daemon
