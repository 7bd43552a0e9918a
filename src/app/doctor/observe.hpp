#pragma once

#include <string>

#include "app/doctor/trace.hpp"

namespace gputally::doctor {

struct Plan {
  /// At 0, each sensor is read once.
  double duration_s = 0;
  bool reads_gpm = false;
  /// Run meanwhile, unless it is empty.
  std::string nvidia_smi_path;
  /// Reading goes on until nvidia-smi has answered, but no longer than this.
  double longest_s = 0;
};

/// Reads the device directly, since the meter would mend the faults that are looked for.
Observation observe(device::Device& device, const Plan& plan);

}  // namespace gputally::doctor
