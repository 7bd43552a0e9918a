#include "device/nvidia/gpu.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/units.hpp"

namespace gputally::device::nvidia {
namespace {

constexpr auto kNotAvailable = static_cast<unsigned long long>(NVML_VALUE_NOT_AVAILABLE);
constexpr unsigned kUsualProcesses = 64;
constexpr unsigned kMostProcesses = 65'536;

Reading reading_of(nvmlReturn_t status, double value) {
  return status == NVML_SUCCESS ? Reading{.value = value} : Reading::failed(fault_of(status));
}

template <typename Memory>
Reading mib_in(nvmlReturn_t status, const Memory& memory, Metric metric) {
  auto bytes = memory.total;
  if (metric == Metric::kMemoryUsed) bytes = memory.used;
  if (metric == Metric::kMemoryFree) bytes = memory.free;
  if (status == NVML_SUCCESS && bytes == kNotAvailable) return Reading::failed(Fault::kUnsupported);
  return reading_of(status, static_cast<double>(bytes) / kBytesInMib);
}

template <typename Entry>
nvmlReturn_t add_processes(const Function<nvmlReturn_t(nvmlDevice_t, unsigned*, Entry*)>& list,
                           nvmlDevice_t device, std::vector<Process>& all) {
  nvmlReturn_t status = NVML_ERROR_INSUFFICIENT_SIZE;
  std::vector<Entry> entries;
  unsigned count = 0;
  for (unsigned room = kUsualProcesses;
       status == NVML_ERROR_INSUFFICIENT_SIZE && room <= kMostProcesses; room *= 4) {
    entries.resize(room);
    count = room;
    status = list(device, &count, entries.data());
  }
  if (status != NVML_SUCCESS) return status;
  entries.resize(std::min<std::size_t>(count, entries.size()));
  for (const Entry& entry : entries) {
    all.push_back({.pid = entry.pid});
    if (entry.usedGpuMemory != kNotAvailable)
      all.back().memory_mib = static_cast<double>(entry.usedGpuMemory) / kBytesInMib;
  }
  return status;
}

Throttle throttle_of(unsigned long long reasons) {
  const auto has = [reasons](unsigned long long bits) { return (reasons & bits) != 0; };
  Throttle throttle = 0;
  if (has(nvmlClocksEventReasonSwPowerCap)) throttle |= kThrottledByPowerCap;
  if (has(nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown))
    throttle |= kThrottledByHeat;
  // The hardware's thermal slowdown sets the general bit too.
  if (has(nvmlClocksThrottleReasonHwPowerBrakeSlowdown) ||
      (has(nvmlClocksThrottleReasonHwSlowdown) && !has(nvmlClocksThrottleReasonHwThermalSlowdown)))
    throttle |= kThrottledByHardware;
  if (has(nvmlClocksEventReasonApplicationsClocksSetting)) throttle |= kThrottledByClockSetting;
  return throttle;
}

}  // namespace

Gpu::Gpu(DeviceInfo device_info, const Nvml& nvml, nvmlDevice_t handle,
         std::vector<HeldSlice> slices, bool reads_gpm)
    : Device(std::move(device_info)),
      nvml_(&nvml),
      handle_(handle),
      slices_(std::move(slices)),
      power_(PowerSensor::immediate(nvml, handle)),
      average_power_(PowerSensor::averaged(nvml, handle, power_.source().scope)),
      memory_power_(PowerSensor::averaged(nvml, handle, NVML_POWER_SCOPE_MEMORY)) {
  std::set<unsigned> instances;
  for (const HeldSlice& slice : slices_) {
    if (!slice.gpu_instance || instances.insert(*slice.gpu_instance).second)
      memories_.push_back(slice.handle);
  }
  if (slices_.empty()) memories_.push_back(handle);

  if (!reads_gpm) return;
  if (slices_.empty()) gpm_.emplace(nvml, handle, std::nullopt);
  if (instances.size() == 1) gpm_.emplace(nvml, handle, *instances.begin());
}

Reading Gpu::read(Metric metric) {
  switch (metric) {
    case Metric::kPower:
      return power_.read_w();
    case Metric::kAveragePower:
      return average_power_.read_w();
    case Metric::kGpuMemoryPower:
      return memory_power_.read_w();
    case Metric::kPowerLimit:
      return read_power_limit_w();
    case Metric::kGpuUtil:
    case Metric::kMemoryUtil:
      return read_utilisation(metric);
    case Metric::kMemoryUsed:
    case Metric::kMemoryFree:
    case Metric::kMemoryTotal:
      return read_memory_mib(metric);
    case Metric::kGpuTemperature:
      return read_temperature_c();
    case Metric::kMemoryTemperature:
      return read_field(*nvml_, handle_, NVML_FI_DEV_MEMORY_TEMP);
    case Metric::kSmClock:
      return read_clock_mhz(NVML_CLOCK_SM);
    case Metric::kMemoryClock:
      return read_clock_mhz(NVML_CLOCK_MEM);
    default:
      return gpm_ ? gpm_->read(metric) : Reading::failed(Fault::kUnsupported);
  }
}

Reading Gpu::read_energy_j() {
  unsigned long long energy_mj = 0;
  const nvmlReturn_t status = nvml_->energy(handle_, &energy_mj);
  if (status == NVML_SUCCESS && energy_mj == kNotAvailable)
    return Reading::failed(Fault::kUnsupported);
  return reading_of(status, static_cast<double>(energy_mj) / 1000);
}

EnergyLimits Gpu::energy_limits() {
  unsigned least_mw = 0;
  unsigned most_mw = 0;
  // The limit is the GPU's, and a module draws more.
  if (power_.source().scope != NVML_POWER_SCOPE_GPU ||
      nvml_->limit_range(handle_, &least_mw, &most_mw) != NVML_SUCCESS || most_mw == 0)
    return {};
  return {.max_power_w = most_mw / 1000.0};
}

std::optional<Throttle> Gpu::read_throttle() {
  unsigned long long reasons = 0;
  if (nvml_->clock_reasons(handle_, &reasons) != NVML_SUCCESS) return std::nullopt;
  return throttle_of(reasons);
}

std::optional<std::vector<Process>> Gpu::read_processes() {
  std::vector<Process> all;
  const auto add = [&](nvmlDevice_t device) {
    nvmlReturn_t status = add_processes(nvml_->processes, device, all);
    if (fault_of(status) == Fault::kUnsupported)
      status = add_processes(nvml_->processes_v1, device, all);
    return status == NVML_SUCCESS;
  };
  const bool is_whole =
      slices_.empty() ? add(handle_) : std::ranges::all_of(slices_, add, &HeldSlice::handle);
  if (!is_whole) return std::nullopt;
  return all;
}

Reading Gpu::read_utilisation(Metric metric) const {
  // Whatever the GPU might answer would count the neighbours' work.
  if (!slices_.empty()) return Reading::failed(Fault::kUnsupported);
  nvmlUtilization_t rates{};
  const nvmlReturn_t status = nvml_->utilization(handle_, &rates);
  return reading_of(status, metric == Metric::kGpuUtil ? rates.gpu : rates.memory);
}

Reading Gpu::read_memory_mib(Metric metric) const {
  Reading sum{.value = 0};
  for (nvmlDevice_t device : memories_) {
    nvmlMemory_v2_t memory{.version = nvmlMemory_v2};
    Reading part = mib_in(nvml_->memory(device, &memory), memory, metric);
    if (part.fault == Fault::kUnsupported) {
      // This version counts what the driver reserves as used.
      nvmlMemory_t memory_v1{};
      part = mib_in(nvml_->memory_v1(device, &memory_v1), memory_v1, metric);
    }
    if (!part.value) return part;
    sum.value = sum.value + part.value;
  }
  return sum;
}

Reading Gpu::read_power_limit_w() const {
  unsigned limit_mw = 0;
  nvmlReturn_t status = nvml_->enforced_limit(handle_, &limit_mw);
  if (fault_of(status) == Fault::kUnsupported) status = nvml_->requested_limit(handle_, &limit_mw);
  return reading_of(status, limit_mw / 1000.0);
}

Reading Gpu::read_temperature_c() const {
  nvmlTemperature_t request{.version = nvmlTemperature_v1, .sensorType = NVML_TEMPERATURE_GPU};
  nvmlReturn_t status = nvml_->temperature(handle_, &request);
  if (fault_of(status) != Fault::kUnsupported) return reading_of(status, request.temperature);
  unsigned temperature_c = 0;
  status = nvml_->temperature_v1(handle_, NVML_TEMPERATURE_GPU, &temperature_c);
  return reading_of(status, temperature_c);
}

Reading Gpu::read_clock_mhz(nvmlClockType_t clock) const {
  unsigned clock_mhz = 0;
  const nvmlReturn_t status = nvml_->clock(handle_, clock, &clock_mhz);
  return reading_of(status, clock_mhz);
}

}  // namespace gputally::device::nvidia
