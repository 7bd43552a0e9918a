#include <algorithm>

#include <gputally/measurement.hpp>

namespace gputally {
namespace {

std::optional<double> sum_of(const std::vector<DeviceEnergy>& devices, DeviceKind kind,
                             std::optional<double> DeviceEnergy::* figure) {
  std::optional<double> sum;
  for (const DeviceEnergy& device : devices) {
    if (device.kind != kind) continue;
    if (!(device.*figure)) return std::nullopt;
    sum = sum.value_or(0) + *(device.*figure);
  }
  return sum;
}

std::optional<double> per_unit(std::optional<double> energy_j, std::optional<double> units) {
  if (!energy_j || units.value_or(0) == 0) return std::nullopt;
  return *energy_j / *units;
}

}  // namespace

std::string_view name_of(DeviceKind kind) {
  switch (kind) {
    case DeviceKind::kGpu:
      return "gpu";
    case DeviceKind::kCpu:
      return "cpu";
    case DeviceKind::kDram:
      return "dram";
    case DeviceKind::kBoard:
      break;
  }
  return "board";
}

std::string_view name_of(Basis basis) {
  switch (basis) {
    case Basis::kMeasured:
      return "measured";
    case Basis::kApportioned:
      return "apportioned";
    case Basis::kModelled:
      break;
  }
  return "modelled";
}

std::optional<double> Measurement::energy_j(DeviceKind kind) const {
  return sum_of(devices, kind, &DeviceEnergy::energy_j);
}

/// The devices of one job move together, so their errors add rather than cancel.
std::optional<double> Measurement::uncertainty_j(DeviceKind kind) const {
  return sum_of(devices, kind, &DeviceEnergy::uncertainty_j);
}

std::optional<double> Measurement::gpu_energy_above_idle_j() const {
  const auto all_j = gpu_energy_j();
  const auto idle_w = sum_of(devices, DeviceKind::kGpu, &DeviceEnergy::idle_power_w);
  if (!all_j || !idle_w) return std::nullopt;
  return std::max(0.0, *all_j - (*idle_w * elapsed_s));
}

std::optional<double> Measurement::gpu_j_per_unit() const {
  return per_unit(gpu_energy_j(), units);
}

std::optional<double> Measurement::gpu_j_per_unit_above_idle() const {
  return per_unit(gpu_energy_above_idle_j(), units);
}

}  // namespace gputally
