#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/common/output.hpp"
#include "base/maybe.hpp"
#include "launch/profilers/profiler.hpp"

namespace gputally {

inline constexpr double kUsualCaptureS = 60;

/// Each is absent unless the user gave it.
struct CaptureRequest {
  std::optional<launch::Profiler> profiler;
  Maybe<> delay_s;
  Maybe<> duration_s;
  std::optional<int> skip;
  std::optional<int> count;
  std::vector<std::string> profiler_options;
};

struct RecordRequest {
  std::vector<std::string> command;
  /// gputally's own, as they were typed.
  std::vector<std::string> flags;
  CaptureRequest capture;
  std::string folder;
  OutputRequest output;
  std::string summary_path;
  bool is_quiet = false;
};

/// Runs the command under a profiler and ends as it did. This process only waits: another one
/// minds the profiler and reports.
[[noreturn]] void run_and_record(const RecordRequest& request);

}  // namespace gputally
