#include "device/amd/processor.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "device/system_root.hpp"

namespace gputally::device::amd {
namespace {

constexpr std::uint32_t kMostHandles = 1024;
/// The firmware's fields have 16 bits, all of them set where it has no reading.
constexpr double kNoFirmwareReading = 0xFFFF;

template <typename T>
bool is_set(T value) {
  return value != std::numeric_limits<T>::max();
}

Fault fault_of(Status status) {
  switch (status) {
    case Status::kSuccess:  // With a value that stands for none.
    case Status::kNotSupported:
    case Status::kNotYetImplemented:
      return Fault::kUnsupported;
    case Status::kNoPermission:
      return Fault::kNoPermission;
    case Status::kNotFound:
    case Status::kDriverNotLoaded:
      return Fault::kLost;
    default:
      return Fault::kFailed;
  }
}

bool is_broken(Fault fault) { return fault == Fault::kLost || fault == Fault::kFailed; }

Reading reading_of(Status status, Maybe<> value) {
  return status == Status::kSuccess && value ? Reading{.value = value}
                                             : Reading::failed(fault_of(status));
}

template <typename T>
Maybe<> from_firmware(T field) {
  const auto value = static_cast<double>(field);
  return value < kNoFirmwareReading ? value : Maybe<>{};
}

template <typename T>
Maybe<> scaled(T field, double factor) {
  return is_set(field) ? static_cast<double>(field) * factor : Maybe<>{};
}

template <typename Info>
Reading read_power_w(const Processor& gpu, Metric metric) {
  Roomy<Info> info{};
  const Status status = gpu.library.call(&Functions::get_power_info, gpu.handle, &info);
  const auto watts = [](std::uint32_t field) {
    return field > 0 ? from_firmware(field) : Maybe<>{};
  };
  const Maybe<> average_w = watts(info.average_socket_power);
  const Maybe<> power_w =
      metric == Metric::kPower ? watts(info.current_socket_power).or_else(average_w) : average_w;
  // Some releases fill these in, and then return the failure to read the power limit.
  return power_w ? Reading{.value = power_w} : Reading::failed(fault_of(status));
}

Reading read_cap_w(const Processor& gpu, std::uint64_t PowerCapInfo::* field) {
  Roomy<PowerCapInfo> info{};
  const Status status = gpu.library.call(&Functions::get_power_cap_info, gpu.handle, 0U, &info);
  return reading_of(status, info.*field > 0 ? scaled(info.*field, 1e-6) : Maybe<>{});
}

Reading read_activity_pct(const Processor& gpu, std::uint32_t EngineUsage::* field) {
  Roomy<EngineUsage> usage{};
  const Status status = gpu.library.call(&Functions::get_gpu_activity, gpu.handle, &usage);
  return reading_of(status, from_firmware(usage.*field));
}

Reading read_memory_mib(const Processor& gpu, decltype(&Functions::get_gpu_memory_usage) function) {
  std::uint64_t bytes = 0;
  const Status status = gpu.library.call(function, gpu.handle, kVideoMemory, &bytes);
  return reading_of(status, scaled(bytes, 1.0 / limits::kMiB));
}

Reading read_temperature_c(const Processor& gpu, Thermometer thermometer) {
  std::int64_t celsius = 0;
  const Status status = gpu.library.call(&Functions::get_temp_metric, gpu.handle, thermometer,
                                         kCurrentTemperature, &celsius);
  return reading_of(status, celsius != 0 ? from_firmware(celsius) : Maybe<>{});
}

Reading read_clock_mhz(const Processor& gpu, Clock clock) {
  Roomy<ClockInfo> info{};
  const Status status = gpu.library.call(&Functions::get_clock_info, gpu.handle, clock, &info);
  return reading_of(status, from_firmware(info.clk));
}

template <std::size_t Bytes>
std::string text_of(const std::array<char, Bytes>& field) {
  return excerpt({field.begin(), std::ranges::find(field, '\0')}, 100);
}

std::string uuid_of(std::string_view serial) {
  for (const std::string_view prefix : {"GPU-", "0x"}) {
    if (starts_ignoring_case(serial, prefix)) serial.remove_prefix(prefix.size());
  }
  const std::string digits = fmt::format("{:0>16}", lower(serial));
  const auto holds_only = [&](const char* allowed) {
    return digits.find_first_not_of(allowed) == std::string::npos;
  };
  const bool is_id = holds_only("0123456789abcdef") && !holds_only("0") && !holds_only("f");
  return is_id ? "GPU-" + digits : "";
}

template <typename Info>
void read_asic(Processor& gpu) {
  Roomy<Info> info{};
  gpu.library.call(&Functions::get_gpu_asic_info, gpu.handle, &info);
  gpu.name = text_of(info.market_name);
  gpu.device_id = info.device_id;
  gpu.uuid = uuid_of(text_of(info.asic_serial));
}

/// For ABI 24, which does not tell.
std::optional<std::uint32_t> render_minor_of(std::uint32_t node) {
  const auto file =
      system_path(fmt::format("/sys/class/kfd/kfd/topology/nodes/{}/properties", node));
  return parse_digits<std::uint32_t>(read_system_field(file, "drm_render_minor", ' '));
}

void identify(Processor& gpu) {
  const Library& library = gpu.library;
  if (library.call(&Functions::get_gpu_device_bdf, gpu.handle, &gpu.bdf) != Status::kSuccess)
    gpu.bdf = 0;
  library.abi == 24 ? read_asic<AsicInfo24>(gpu) : read_asic<AsicInfo>(gpu);

  if (Roomy<KfdInfo> kfd{};
      library.call(&Functions::get_gpu_kfd_info, gpu.handle, &kfd) == Status::kSuccess) {
    if (is_set(kfd.node_id)) gpu.node = kfd.node_id;
    if (is_set(kfd.current_partition_id)) gpu.partition = kfd.current_partition_id;
  }
  // Its `hip_id` is of no use: it counts GPUs that the job may not open, as HIP does not.
  if (Roomy<EnumerationInfo> names{};
      library.call(&Functions::get_gpu_enumeration_info, gpu.handle, &names) == Status::kSuccess) {
    if (is_set(names.drm_render)) gpu.render_minor = names.drm_render;
    if (const std::string uuid = uuid_of(text_of(names.hip_uuid)); !uuid.empty()) gpu.uuid = uuid;
  }
  if (!gpu.render_minor && gpu.node) gpu.render_minor = render_minor_of(*gpu.node);
  // One that a cgroup forbids has no device file either, but its sensors still answer.
  gpu.opens = gpu.render_minor || !is_broken(gpu.read(Metric::kPower).fault);
}

/// `list` is called for the count, and then for the handles.
template <typename List>
std::vector<Handle> handles_from(const List& list) {
  std::uint32_t count = 0;
  if (list(&count, nullptr) != Status::kSuccess || count == 0 || count > kMostHandles) return {};
  std::vector<Handle> handles(count);
  if (list(&count, handles.data()) != Status::kSuccess) return {};
  handles.resize(std::min<std::size_t>(count, handles.size()));
  return handles;
}

}  // namespace

Reading Processor::read(Metric metric) const {
  using enum Metric;
  switch (metric) {
    case kPower:
    case kAveragePower:
      return library.abi == 24 ? read_power_w<PowerInfo24>(*this, metric)
                               : read_power_w<PowerInfo>(*this, metric);
    case kPowerLimit:
      return read_cap_w(*this, &PowerCapInfo::power_cap);
    case kGpuUtil:
      return read_activity_pct(*this, &EngineUsage::gfx_activity);
    case kMemoryUtil:
      return read_activity_pct(*this, &EngineUsage::umc_activity);
    case kMemoryUsed:
      return read_memory_mib(*this, &Functions::get_gpu_memory_usage);
    case kMemoryTotal:
      return read_memory_mib(*this, &Functions::get_gpu_memory_total);
    case kGpuTemperature: {
      const Reading hotspot = read_temperature_c(*this, Thermometer::kHotspot);
      return hotspot.fault == Fault::kUnsupported ? read_temperature_c(*this, Thermometer::kEdge)
                                                  : hotspot;
    }
    case kMemoryTemperature:
      return read_temperature_c(*this, Thermometer::kMemory);
    case kSmClock:
      return read_clock_mhz(*this, Clock::kGraphics);
    case kMemoryClock:
      return read_clock_mhz(*this, Clock::kMemory);
    default:
      return Reading::failed(Fault::kUnsupported);
  }
}

Reading Processor::read_energy_j() const {
  if (!opens) return Reading::failed(Fault::kLost);
  std::uint64_t count = 0;
  float resolution_uj = 0;
  std::uint64_t timestamp = 0;
  const Status status =
      library.call(&Functions::get_energy_count, handle, &count, &resolution_uj, &timestamp);
  const bool has_counter = count > 0 && resolution_uj > 0;
  return reading_of(status, has_counter ? scaled(count, resolution_uj * 1e-6) : Maybe<>{});
}

Maybe<> Processor::max_power_w() const {
  return greatest(read_cap_w(*this, &PowerCapInfo::max_power_cap).value,
                  read_cap_w(*this, &PowerCapInfo::power_cap).value);
}

std::vector<Processor> list_processors(const Library& library) {
  const auto list_sockets = [&](std::uint32_t* count, Handle* sockets) {
    return library.call(&Functions::get_socket_handles, count, sockets);
  };
  std::vector<Processor> all;
  for (Handle socket : handles_from(list_sockets)) {
    const auto list_in_socket = [&](std::uint32_t* count, Handle* processors) {
      return library.call(&Functions::get_processor_handles, socket, count, processors);
    };
    const std::vector<Handle> handles = handles_from(list_in_socket);
    if (std::uint32_t count = 0;
        handles.empty() && is_broken(fault_of(list_in_socket(&count, nullptr))))
      all.push_back({.index = static_cast<int>(all.size()), .opens = false});
    for (Handle handle : handles) {
      all.push_back({.library = library, .handle = handle, .index = static_cast<int>(all.size())});
      identify(all.back());
    }
  }
  return all;
}

}  // namespace gputally::device::amd
