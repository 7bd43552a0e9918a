#pragma once

#include "device/device.hpp"

namespace gputally::device {

/// From the selection or else `GPUTALLY_SIMULATE`; 0 if neither asks for any.
int simulated_gpu_count(const DeviceSelection& selection);

/// GPUs for trying gputally on a machine that has none. They follow a rhythm of their own, which is
/// the same for every process on the machine and has nothing to do with the job.
Found simulated_gpus(int count);

}  // namespace gputally::device
