#pragma once

#include <algorithm>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/telemetry.hpp"

namespace gputally {

/// By node, and then by index as a number.
inline void sort_devices(std::vector<Device>& devices) {
  std::ranges::stable_sort(devices, {}, [](const Device& device) {
    using Text = std::string_view;
    return std::tuple(Text(device.node), device.is_node, device.gpu.size(), Text(device.gpu),
                      Text(device.uuid), !device.is_dated);
  });
}

}  // namespace gputally
