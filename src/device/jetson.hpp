#pragma once

#include "device/device.hpp"

namespace gputally::device {

bool is_jetson();

/// The module's GPU, CPU, memory and whole board, as far as it has a rail for each. Nothing on any
/// other machine. Throws `Error` if `selection` names a CPU other than 0.
Found find_jetson_rails(const DeviceSelection& selection);

}  // namespace gputally::device
