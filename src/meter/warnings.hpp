#pragma once

#include <string>
#include <vector>

#include <gputally/devices.hpp>

#include "meter/channel.hpp"

namespace gputally::meter {

/// `GPU 0`, `CPU 1`, `DRAM 1` or `Board`, by the job's number.
std::string label_of(const DeviceInfo& device);

/// Says what has gone wrong with a device's sensors so far.
void add_warnings(const DeviceInfo& device, const ChannelStatus& status, std::vector<Warning>& all);

Warning hung_driver_warning();

}  // namespace gputally::meter
