#include "app/run/discovery.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "client/daemon/relayed_devices.hpp"
#include "launch/background.hpp"
#include "meter/process_locks.hpp"
#include "meter/warnings.hpp"

namespace gputally::run {
namespace {

constexpr double kAfterJobS = 1;
constexpr double kNodeDevicesS = 5;

std::future<device::Found> start_search(const DeviceSelection& selection) {
  return launch::in_background([selection] {
    const std::scoped_lock driver(meter::process_locks().driver);
    return find_devices_with_daemon(selection);
  });
}

device::Found only(Warning warning) { return {.warnings = {std::move(warning)}}; }

device::Found result_within(std::future<device::Found>& search, double wait_s) {
  if (!launch::is_done_within(search, wait_s)) return only(meter::hung_driver_warning());
  try {
    return search.get();
  } catch (const Error& error) {
    return only({.id = "devices-unmeasured",
                 .text = fmt::format("Nothing was measured: {}.", error.what()),
                 .remedy = error.remedy()});
  }
}

}  // namespace

device::Found find_own_devices(const Run& run, const launch::Link& waiter) {
  auto search = start_search(run.request.measuring.meter.devices);
  while (!launch::is_done_within(search, 0.1) && !waiter.has_news()) continue;
  device::Found found = result_within(search, kAfterJobS);
  // Each rank has its own numbers for its GPUs, so those of a node go by the driver's.
  if (run.shares_its_node()) {
    for (const auto& device : found.devices) device->info.ordinals.clear();
  }
  return found;
}

device::Found find_node_devices(const Run& run, std::vector<std::string> parts) {
  const DeviceSelection& own = run.request.measuring.meter.devices;
  auto search = start_search({.ignores_visibility = true,
                              .reads_gpm = own.reads_gpm,
                              .simulated_gpus = own.simulated_gpus,
                              .parts = std::move(parts)});
  return result_within(search, kNodeDevicesS);
}

device::Found lost_in_crash() {
  return only(
      {.id = "measuring-died",
       .text = "The process that measured crashed or was killed. The job was not affected.",
       .remedy =
           "`gputally doctor` tries the drivers. A recording holds the readings until then."});
}

std::vector<std::string> outputs_of(const RunRequest& request) {
  return {to_clean_utf8(request.summary_path), to_clean_utf8(request.output.html_path),
          to_clean_utf8(request.output.tables_folder), to_clean_utf8(request.record_folder)};
}

Arrival arrival_of(const Run& run, const device::Found& found) {
  Arrival arrival{
      .rank = run.rank(), .warnings = found.warnings, .outputs = outputs_of(run.request)};
  for (const auto& device : found.devices) arrival.devices.push_back(device->info);
  return arrival;
}

DeviceList take_devices(const Run& run, device::Found& found, std::vector<std::string>& names) {
  DeviceList taken;
  for (auto& device : found.devices) {
    if (std::erase(names, device->info.uuid) > 0) taken.push_back(std::move(device));
  }
  std::erase(found.devices, nullptr);
  if (names.empty()) return taken;

  device::Found divided = find_node_devices(run, names);
  for (auto& device : divided.devices) {
    for (const std::string& part : device->info.parts) std::erase(names, part);
    device->info.ordinals.clear();
    taken.push_back(std::move(device));
  }
  return taken;
}

}  // namespace gputally::run
