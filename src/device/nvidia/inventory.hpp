#pragma once

#include <string_view>
#include <vector>

#include "device/nvidia/nvml.hpp"
#include "device/nvidia/visibility.hpp"

namespace gputally::device::nvidia {

struct Handles {
  /// Whether the GPU opened.
  nvmlReturn_t status = NVML_SUCCESS;
  nvmlDevice_t gpu{};
  /// One for each of `InstalledGpu::slices`.
  std::vector<nvmlDevice_t> slices;
};

/// Both lists are in NVML's order.
struct Inventory {
  std::vector<InstalledGpu> gpus;
  std::vector<Handles> handles;
};

/// `cuda_visible_devices` may name slices that the driver finds by name but does not list.
Inventory take_inventory(const Nvml& nvml, unsigned count, std::string_view cuda_visible_devices);

/// For a GPU that does not tell its own.
std::string unnamed_uuid(std::size_t index);

}  // namespace gputally::device::nvidia
