#pragma once

#include "device/device.hpp"

namespace gputally::device {

/// The AMD GPUs that the job can use, in its order, with the dies or partitions of each as one
/// device. Of `selection`, it leaves `gpus` to the caller.
Found find_amd_gpus(const DeviceSelection& selection);

}  // namespace gputally::device
