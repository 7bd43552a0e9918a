#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "model/telemetry.hpp"

namespace gputally {

/// By node, and then by index as a number.
inline void sort_devices(std::vector<Device>& devices) {
  // A device is large, so the places are sorted, and the devices then follow in cycles.
  std::vector<std::size_t> order(devices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t place) {
    using Text = std::string_view;
    const Device& device = devices[place];
    return std::tuple(Text(device.node), device.is_node, device.gpu.size(), Text(device.gpu),
                      Text(device.uuid), !device.is_dated);
  });
  for (std::size_t first = 0; first < order.size(); ++first) {
    std::size_t place = first;
    for (; order[place] != first; place = std::exchange(order[place], place))
      std::swap(devices[place], devices[order[place]]);
    order[place] = place;
  }
}

}  // namespace gputally
