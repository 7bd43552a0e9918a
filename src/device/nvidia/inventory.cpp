#include "device/nvidia/inventory.hpp"

#include <algorithm>
#include <array>
#include <string>

#include <fmt/format.h>

#include "base/system.hpp"
#include "base/text.hpp"

namespace gputally::device::nvidia {
namespace {

/// A GPU that does not tell has as many as an A100, an H100 or a B200.
constexpr unsigned kUsualComputeSlices = 7;
constexpr unsigned kMostSlices = 64;

template <std::size_t kSize>
std::string_view up_to_nul(
    const char (&buffer)[kSize]) {  // NOLINT(modernize-avoid-c-arrays): NVML's
  return {buffer, std::ranges::find(buffer, '\0')};
}

std::string text_of(const Function<decltype(nvmlDeviceGetName)>& get, nvmlDevice_t device) {
  std::array<char, NVML_DEVICE_NAME_V2_BUFFER_SIZE + 1> buffer{};
  if (get(device, buffer.data(), buffer.size() - 1) != NVML_SUCCESS) return "";
  return excerpt(buffer.data(), buffer.size());
}

std::optional<unsigned> number_of(const Function<decltype(nvmlDeviceGetNumGpuCores)>& get,
                                  nvmlDevice_t device) {
  unsigned number = 0;
  return get(device, &number) == NVML_SUCCESS ? std::optional(number) : std::nullopt;
}

/// As Linux writes it: in lower case, and with four digits for a domain that needs no more.
std::string pci_address_of(const Nvml& nvml, nvmlDevice_t gpu) {
  nvmlPciInfo_t pci{};
  if (nvml.pci_info(gpu, &pci) != NVML_SUCCESS) return "";
  std::string_view address = up_to_nul(pci.busId);
  if (address.empty()) address = up_to_nul(pci.busIdLegacy);
  if (address.find(':') == 8 && address.starts_with("0000")) address.remove_prefix(4);
  return lower(excerpt(address));
}

Maybe<> speed_of(const Nvml& nvml, nvmlDevice_t gpu) {
  const auto cores = number_of(nvml.cores, gpu);
  unsigned clock_mhz = 0;
  if (!cores || nvml.max_clock(gpu, NVML_CLOCK_SM, &clock_mhz) != NVML_SUCCESS) return {};
  return static_cast<double>(*cores) * clock_mhz;
}

std::vector<nvmlDevice_t> listed_slices(const Nvml& nvml, nvmlDevice_t gpu) {
  unsigned mode = NVML_DEVICE_MIG_ENABLE;
  unsigned pending = 0;
  if (nvml.mig_mode(gpu, &mode, &pending) == NVML_ERROR_NOT_SUPPORTED ||
      mode != NVML_DEVICE_MIG_ENABLE)
    return {};
  std::vector<nvmlDevice_t> slices;
  const unsigned most = number_of(nvml.most_slices, gpu).value_or(kUsualComputeSlices);
  // Slices that were destroyed, or that are other people's, leave holes.
  for (unsigned index = 0; index < std::min(most, kMostSlices); ++index) {
    nvmlDevice_t slice{};
    if (nvml.slice_by_index(gpu, index, &slice) == NVML_SUCCESS) slices.push_back(slice);
  }
  return slices;
}

void add_named_slice(const Nvml& nvml, const std::string& uuid, std::vector<Handles>& all) {
  nvmlDevice_t slice{};
  nvmlDevice_t parent{};
  if (nvml.handle_by_uuid(uuid.c_str(), &slice) != NVML_SUCCESS ||
      nvml.parent_of_slice(slice, &parent) != NVML_SUCCESS)
    return;
  const auto is_this = [&](nvmlDevice_t other) {
    return other == slice || text_of(nvml.uuid, other) == text_of(nvml.uuid, slice);
  };
  const auto owner = std::ranges::find(all, parent, &Handles::gpu);
  if (owner != all.end() && std::ranges::none_of(owner->slices, is_this))
    owner->slices.push_back(slice);
}

std::vector<Slice> describe_slices(const Nvml& nvml, const Handles& handles) {
  std::vector<Slice> slices;
  if (handles.slices.empty()) return slices;
  double in_use = 0;
  for (nvmlDevice_t handle : handles.slices) {
    nvmlDeviceAttributes_t attributes{};
    if (nvml.attributes(handle, &attributes) != NVML_SUCCESS) attributes = {};
    const unsigned size = attributes.computeInstanceSliceCount != 0
                              ? attributes.computeInstanceSliceCount
                              : attributes.gpuInstanceSliceCount;
    in_use += size;
    slices.push_back({.uuid = text_of(nvml.uuid, handle),
                      .gpu_instance = number_of(nvml.gpu_instance, handle),
                      .compute_instance = number_of(nvml.compute_instance, handle),
                      .share = size != 0 ? Maybe<>(size) : Maybe<>()});
  }
  // The most instances that a GPU can hold is also its number of compute slices.
  const double whole = number_of(nvml.most_slices, handles.gpu).value_or(kUsualComputeSlices);
  for (Slice& slice : slices) slice.share = slice.share / std::max(whole, in_use);
  return slices;
}

InstalledGpu describe(const Nvml& nvml, const Handles& handles, std::size_t index) {
  if (handles.status != NVML_SUCCESS)
    return {.is_forbidden = fault_of(handles.status) == Fault::kNoPermission};
  InstalledGpu gpu{.uuid = text_of(nvml.uuid, handles.gpu),
                   .name = text_of(nvml.name, handles.gpu),
                   .pci_address = pci_address_of(nvml, handles.gpu),
                   .speed = speed_of(nvml, handles.gpu),
                   .slices = describe_slices(nvml, handles)};
  if (gpu.uuid.empty()) gpu.uuid = unnamed_uuid(index);
  return gpu;
}

}  // namespace

std::string unnamed_uuid(std::size_t index) {
  return fmt::format("GPU-unnamed-{}-{}", host_name(), index);
}

Inventory take_inventory(const Nvml& nvml, unsigned count, std::string_view cuda_visible_devices) {
  Inventory inventory;
  for (unsigned index = 0; index < count; ++index) {
    Handles& handles = inventory.handles.emplace_back();
    handles.status = nvml.handle_by_index(index, &handles.gpu);
    if (handles.status == NVML_SUCCESS) handles.slices = listed_slices(nvml, handles.gpu);
  }
  for (const std::string_view entry : split(cuda_visible_devices, ',')) {
    if (trim(entry).starts_with("MIG-"))
      add_named_slice(nvml, std::string(trim(entry)), inventory.handles);
  }
  for (const Handles& handles : inventory.handles)
    inventory.gpus.push_back(describe(nvml, handles, inventory.gpus.size()));
  return inventory;
}

}  // namespace gputally::device::nvidia
