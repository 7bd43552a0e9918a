#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputally::doctor {

struct Tool {
  std::string_view name;
  std::string_view purpose;
  /// Empty if it is not on `PATH`.
  std::string path;
};

/// What the process has and may do, besides reading devices. Unknown where Linux does not tell.
struct Surroundings {
  std::vector<Tool> profilers;
  std::optional<bool> may_set_limits;
  /// NVIDIA's performance counters, which Nsight Compute needs.
  std::optional<bool> may_profile;
};

Surroundings look_around();

/// Empty if it is not on `PATH`.
std::string find_program(std::string_view name);

}  // namespace gputally::doctor
