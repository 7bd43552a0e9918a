#include "service/daemon/machine.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "device/find_devices.hpp"
#include "device/rapl.hpp"
#include "service/daemon/say.hpp"

namespace gputally::service::daemon {
namespace {

DeviceSelection every_gpu() { return {.cpus = std::vector<int>{}, .ignores_visibility = true}; }

void say_all(const std::vector<Warning>& warnings) {
  for (const Warning& each : warnings) say(fmt::format("warning: {} {}", each.text, each.remedy));
}

std::unique_ptr<device::Control> take_control(device::FoundControls& found, const DeviceInfo& gpu) {
  for (auto& control : found.gpus) {
    if (control && control->info.uuid == gpu.uuid) return std::move(control);
  }
  return nullptr;
}

void open_gpus(const Options& options, Machine& machine) {
  device::Found found = device::find_devices(every_gpu());
  device::FoundControls controls = device::find_controls(every_gpu());
  say_all(found.warnings);
  std::map<std::string, int> first_ids;
  for (auto& sensors : found.devices) {
    const DeviceInfo& info = sensors->info;
    auto settings = take_control(controls, info);
    if (!settings || (!options.gpu_vendor.empty() && info.vendor != options.gpu_vendor)) continue;
    first_ids.try_emplace(info.vendor, machine.gpus.empty() ? 0 : machine.gpus.rbegin()->first + 1);
    const int id = first_ids[info.vendor] + info.index;
    machine.gpus[id] = std::make_unique<GpuReader>(id, std::move(sensors), std::move(settings),
                                                   options.gpu_poll_hz, options.driver_timeout_s);
  }
  if (machine.gpus.empty() && !options.gpu_vendor.empty()) {
    throw Error(fmt::format("there is no GPU of the vendor {} here", options.gpu_vendor),
                "Leave out --gpu-backend, or see what `gputally doctor` says.");
  }
}

void open_cpus(const Options& options, Machine& machine) {
  device::Found found = device::find_rapl_zones({});
  if (found.devices.empty() && found.warnings.empty())
    found.warnings.push_back(device::no_rapl_warning());
  say_all(found.warnings);
  std::map<int, std::unique_ptr<device::Device>> packages;
  std::map<int, std::unique_ptr<device::Device>> memories;
  for (auto& zone : found.devices) {
    const DeviceKind kind = zone->info.kind;
    const int id = zone->info.index;
    if (kind == DeviceKind::kBoard) continue;
    (kind == DeviceKind::kCpu ? packages : memories)[id] = std::move(zone);
  }
  for (auto& [id, package] : packages) {
    machine.cpus[id] = std::make_unique<CpuReader>(std::move(package), std::move(memories[id]),
                                                   options.cpu_poll_hz, options.driver_timeout_s);
  }
}

}  // namespace

Machine open_machine(const Options& options) {
  Machine machine;
  if (options.enables(kGpuRead) || options.enables(kGpuControl)) open_gpus(options, machine);
  if (options.enables(kCpuRead)) open_cpus(options, machine);
  return machine;
}

Controls open_controls(const Machine& machine) {
  device::FoundControls found = device::find_controls(every_gpu());
  Controls controls;
  for (const auto& [id, gpu] : machine.gpus) {
    controls[id] = take_control(found, gpu->info());
    if (controls[id]) continue;
    throw Error(fmt::format("GPU {} went away while the daemon was starting", id),
                "Look for the driver's errors in `dmesg`, and start it again.");
  }
  return controls;
}

}  // namespace gputally::service::daemon
