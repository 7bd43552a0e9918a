#include "device/nvidia/visibility.hpp"

#include <algorithm>
#include <functional>
#include <string_view>

#include <fmt/format.h>

#include "base/text.hpp"

namespace gputally::device::nvidia {
namespace {

using Gpus = std::vector<InstalledGpu>;

constexpr const char* kNameTheGpus =
    "If it does use GPUs here, name them in CUDA_VISIBLE_DEVICES, as `nvidia-smi -L` lists them.";

/// The GPUs that an index counts through.
struct Numbering {
  std::vector<std::size_t> places;
  bool is_guessed = false;
};

/// CUDA goes by PCI address, but by default puts what it takes for the fastest GPU first.
Numbering cuda_numbering(const Gpus& gpus, const JobEnvironment& environment) {
  Numbering numbering;
  auto& places = numbering.places;
  std::string_view model;
  for (std::size_t place = 0; place < gpus.size(); ++place) {
    const InstalledGpu& gpu = gpus[place];
    if (!gpu.is_forbidden) places.push_back(place);
    if (gpu.name.empty()) continue;
    numbering.is_guessed |= !model.empty() && model != gpu.name;
    model = gpu.name;
  }
  numbering.is_guessed &= environment.cuda_device_order != "PCI_BUS_ID";

  const auto address = [&](std::size_t place) { return std::string_view(gpus[place].pci_address); };
  if (std::ranges::none_of(places, &std::string_view::empty, address))
    std::ranges::stable_sort(places, {}, address);
  const auto speed = [&](std::size_t place) { return gpus[place].speed.value_or(0); };
  if (numbering.is_guessed && std::ranges::all_of(places, [&](auto at) { return speed(at) > 0; }))
    std::ranges::stable_sort(places, std::greater{}, speed);
  return numbering;
}

Warning guessed_order_warning() {
  return {.id = "gpu-order-guessed",
          .text =
              "The GPUs are of unlike models, so which of them CUDA calls 0, 1 and so on is a "
              "guess.",
          .remedy = "Set CUDA_DEVICE_ORDER=PCI_BUS_ID, or put UUIDs in CUDA_VISIBLE_DEVICES."};
}

/// As CUDA reads it: a sign may lead, and whatever follows the digits is ignored.
std::optional<std::int64_t> index_in(std::string_view entry) {
  if (entry.starts_with('+')) entry.remove_prefix(1);
  return parse_digits({entry.begin(), std::ranges::find_if_not(entry, is_digit)});
}

bool names_slice(std::string_view entry, const InstalledGpu& gpu, const Slice& slice) {
  if (!contains(entry, "/")) return starts_ignoring_case(slice.uuid, entry);
  // Drivers before R470 write MIG-GPU-UUID/GPU INSTANCE/COMPUTE INSTANCE.
  const auto parts = split(entry.substr(std::string_view("MIG-").size()), '/');
  return parts.size() == 3 && starts_ignoring_case(gpu.uuid, parts[0]) && slice.gpu_instance &&
         slice.compute_instance && parse_digits(parts[1]) == slice.gpu_instance &&
         parse_digits(parts[2]) == slice.compute_instance;
}

/// Nothing unless `entry` names exactly one device.
std::optional<CudaDevice> resolve(std::string_view entry, const Gpus& gpus,
                                  const Numbering& numbering) {
  if (const auto index = index_in(entry)) {
    if (*index >= std::ssize(numbering.places)) return std::nullopt;
    return CudaDevice{.gpu = numbering.places[*index]};
  }
  std::vector<CudaDevice> named;
  for (const std::size_t place : numbering.places) {
    const InstalledGpu& gpu = gpus[place];
    if (entry.starts_with("GPU-") && starts_ignoring_case(gpu.uuid, entry))
      named.push_back({.gpu = place});
    if (!entry.starts_with("MIG-")) continue;
    for (std::size_t slice = 0; slice < gpu.slices.size(); ++slice) {
      if (names_slice(entry, gpu, gpu.slices[slice]))
        named.push_back({.gpu = place, .slice = slice});
    }
  }
  return named.size() == 1 ? std::optional(named.front()) : std::nullopt;
}

/// `-1`, an empty entry and Slurm's `NoDevFiles` are the usual ways to end the list on purpose.
bool is_deliberate_end(std::string_view entry) {
  return entry.empty() || entry == "-1" || entry == "NoDevFiles";
}

Visibility listed(std::string_view list, const Gpus& gpus, const Numbering& numbering) {
  Visibility visible;
  auto& [devices, warnings] = visible;
  bool has_index = false;
  bool has_repeat = false;
  for (const std::string_view untrimmed : split(list, ',')) {
    const std::string_view entry = trim(untrimmed);
    auto device = resolve(entry, gpus, numbering);
    if (!device) {
      if (is_deliberate_end(entry)) break;
      warnings.push_back({
          .id = "visibility-invalid",
          .text = fmt::format("'{}' in CUDA_VISIBLE_DEVICES names no single GPU here, which hides "
                              "it and all that follow.",
                              excerpt(entry)),
          .remedy = "`nvidia-smi -L` lists the numbers and UUIDs that it can hold.",
      });
      break;
    }
    has_index |= index_in(entry).has_value();
    has_repeat |= std::ranges::any_of(devices, [&](const CudaDevice& earlier) {
      return earlier.gpu == device->gpu && earlier.slice == device->slice;
    });
    device->ordinal = static_cast<int>(devices.size());
    devices.push_back(*device);
  }
  if (devices.empty() && warnings.empty()) {
    warnings.push_back({
        .id = "gpus-hidden",
        .text = fmt::format("CUDA_VISIBLE_DEVICES='{}' hides every NVIDIA GPU.", excerpt(list)),
        .remedy = "To use one, ask the scheduler for it, or change that variable.",
    });
  }
  if (has_repeat) {
    warnings.push_back({.id = "visibility-repeated",
                        .text = "CUDA_VISIBLE_DEVICES names a GPU twice. It is counted once.",
                        .remedy = "Name each GPU once: CUDA may refuse such a list."});
  }
  if (has_index && numbering.is_guessed) warnings.push_back(guessed_order_warning());
  return visible;
}

Visibility everything(const Numbering& numbering) {
  Visibility visible;
  for (const std::size_t place : numbering.places)
    visible.devices.push_back({.ordinal = static_cast<int>(visible.devices.size()), .gpu = place});
  if (numbering.is_guessed) visible.warnings.push_back(guessed_order_warning());
  return visible;
}

/// Without a cgroup, CUDA shows such a job the whole node, other people's GPUs included.
Visibility allocated(const Gpus& gpus, const Numbering& numbering,
                     const JobEnvironment& environment) {
  const std::string list = environment.slurm_gpus.value_or("");
  std::vector<std::int64_t> ids;
  for (const std::string_view entry : split(list, ',')) {
    if (const auto id = parse_digits(trim(entry))) ids.push_back(*id);
  }
  const std::int64_t count =
      ids.empty() ? parse_digits(environment.slurm_gpus_on_node.value_or("")).value_or(0)
                  : std::ssize(ids);
  if (count == 0) {
    return {.warnings = {{.id = "gpus-not-allocated",
                          .text = "Slurm gave this job no GPU on this node, so none is measured.",
                          .remedy = kNameTheGpus}}};
  }
  Visibility visible = everything(numbering);
  // A cgroup has hidden the rest, or there is no rest.
  if (count >= std::ssize(visible.devices)) return visible;
  std::erase_if(visible.devices, [&](const CudaDevice& device) {
    return std::ranges::count(ids, static_cast<std::int64_t>(device.gpu)) == 0;
  });
  if (std::ssize(visible.devices) == count) return visible;
  return {.warnings = {{.id = "allocation-unclear",
                        .text = fmt::format("Slurm gave this job {} of the {} here, but nothing "
                                            "tells which, so none is measured.",
                                            count, counted(std::ssize(gpus), "GPU")),
                        .remedy = kNameTheGpus}}};
}

}  // namespace

Visibility visible_to_job(const Gpus& gpus, const JobEnvironment& environment) {
  const Numbering numbering = cuda_numbering(gpus, environment);
  if (numbering.places.empty()) return {};
  if (environment.cuda_visible_devices)
    return listed(*environment.cuda_visible_devices, gpus, numbering);
  if (environment.is_slurm_job || environment.slurm_gpus)
    return allocated(gpus, numbering, environment);
  return everything(numbering);
}

}  // namespace gputally::device::nvidia
