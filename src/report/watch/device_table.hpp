#pragma once

#include <string>
#include <vector>

#include "report/watch/frame.hpp"
#include "report/watch/line.hpp"

namespace gputally::watch {

/// A heading, and a row for each device. A narrow terminal loses the least needed columns first.
Lines device_table(const Frame& frame, int columns);

/// `12.3 kJ`, with `~` if it is apportioned and `≥` if some time was not observed.
std::string energy_text(const DeviceFrame& device);

/// The devices, with the GPUs' sum after them if they are several.
std::vector<DeviceFrame> rows_of(const Frame& frame);

}  // namespace gputally::watch
