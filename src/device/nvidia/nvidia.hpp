#pragma once

#include <string>

#include "device/device.hpp"

namespace gputally::device {

/// All that the job can see, with its numbers for them. Of `selection.gpus` it heeds only which
/// slices count towards a GPU's share. Without NVIDIA's library there is no device and no warning.
Found find_nvidia_gpus(const DeviceSelection& selection);

/// `550.54.15`, or empty.
std::string nvidia_driver_version();

}  // namespace gputally::device
