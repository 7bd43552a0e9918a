#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "device/nvidia/nvml.hpp"

namespace gputally::device::nvidia {

/// A field's value. NVML fills some that a GPU lacks with 0, so 0 is taken as unsupported.
Reading read_field(const Nvml& nvml, nvmlDevice_t gpu, unsigned field, unsigned scope = 0);

/// One of NVML's ways to tell power.
struct PowerSource {
  /// Nothing stands for `nvmlDeviceGetPowerUsage`.
  std::optional<unsigned> field;
  unsigned scope = NVML_POWER_SCOPE_GPU;
  /// Over a second.
  bool is_averaged = false;
};

/// Reads the best of several sources that answers.
class PowerSensor {
 public:
  /// The most immediate reading. It is the whole module's only if the GPU refuses to give its own.
  static PowerSensor immediate(const Nvml& nvml, nvmlDevice_t gpu);
  static PowerSensor averaged(const Nvml& nvml, nvmlDevice_t gpu, unsigned scope);

  Reading read_w();
  /// The best that has not refused.
  [[nodiscard]] const PowerSource& source() const { return sources_[first_]; }

 private:
  PowerSensor(const Nvml& nvml, nvmlDevice_t gpu, std::vector<PowerSource> sources);
  [[nodiscard]] Reading read_mw(const PowerSource& source) const;

  const Nvml* nvml_;
  nvmlDevice_t gpu_;
  std::vector<PowerSource> sources_;
  std::size_t first_ = 0;
};

}  // namespace gputally::device::nvidia
