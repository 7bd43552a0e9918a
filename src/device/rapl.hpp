#pragma once

#include "device/device.hpp"

namespace gputally::device {

/// The CPU packages, then their memory, then the platform, each once however many zones show it.
/// Nothing on a Jetson, whose rails take their place. Throws `Error` if `selection` names a package
/// that cannot be read.
Found find_rapl_zones(const DeviceSelection& selection);

/// For a caller that explains absences. `find_rapl_zones` warns only of zones that it cannot read,
/// since most virtual machines have none and nothing can be done about it.
Warning no_rapl_warning();

}  // namespace gputally::device
