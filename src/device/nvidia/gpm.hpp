#pragma once

#include <array>
#include <optional>

#include "device/nvidia/nvml.hpp"

namespace gputally::device::nvidia {

/// Activity inside a Hopper or later GPU, each reading a mean since the one before.
class Gpm {
 public:
  /// Of the whole GPU, or of one MIG GPU instance in it.
  Gpm(const Nvml& nvml, nvmlDevice_t gpu, std::optional<unsigned> gpu_instance)
      : nvml_(&nvml), gpu_(gpu), gpu_instance_(gpu_instance) {}
  Gpm(const Gpm&) = delete;
  Gpm& operator=(const Gpm&) = delete;
  ~Gpm();

  Reading read(Metric metric);

 private:
  nvmlReturn_t take_sample();
  nvmlReturn_t compare_samples();

  const Nvml* nvml_;
  nvmlDevice_t gpu_;
  std::optional<unsigned> gpu_instance_;
  /// The earlier and the later.
  std::array<nvmlGpmSample_t, 2> samples_{};
  bool has_earlier_ = false;
  double due_s_ = 0;
  std::array<Reading, 5> readings_;
};

}  // namespace gputally::device::nvidia
