#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <sys/types.h>

namespace gputally::launch {

struct ProcessStatus {
  std::string name;
  pid_t parent = 0;
  /// In ticks since the boot. With the pid, it names one process.
  std::string start_time;
  bool has_ended = false;
};

/// From the text of /proc/PID/stat.
std::optional<ProcessStatus> parse_process_status(std::string_view text);

}  // namespace gputally::launch
