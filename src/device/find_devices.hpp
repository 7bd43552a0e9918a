#pragma once

#include "device/device.hpp"

namespace gputally::device {

/// GPUs first, in the job's order. What is absent or forbidden is a warning; only a device that
/// `selection` names and that is not there is an `Error`.
Found find_devices(const DeviceSelection& selection);

}  // namespace gputally::device
