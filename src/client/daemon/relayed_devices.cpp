#include "client/daemon/relayed_devices.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/system.hpp"
#include "base/text.hpp"
#include "client/daemon/daemon_replies.hpp"
#include "client/daemon/relay.hpp"
#include "device/find_devices.hpp"
#include "device/simulated.hpp"

namespace gputally {
namespace {

using device::Device;
using device::Found;

constexpr double kDiscoveryTimeoutS = 1;
constexpr std::string_view kRaplRefused = "rapl-permission";

struct GpuRoute {
  /// Nothing for the energy counter.
  std::optional<Metric> metric;
  const char* name;
  const char* key;
  double factor;
};

constexpr std::array<GpuRoute, 4> kGpuRoutes{{
    {.name = "get_cumulative_energy", .key = "energy_mj", .factor = 1e-3},
    {.metric = Metric::kPower, .name = "get_power", .key = "power_mw", .factor = 1e-3},
    {.metric = Metric::kPowerLimit,
     .name = "get_power_limit",
     .key = "power_limit_mw",
     .factor = 1e-3},
    {.metric = Metric::kGpuTemperature,
     .name = "get_temperature",
     .key = "temperature_c",
     .factor = 1},
}};

/// Has the daemon read some sensors. The others are those of the device itself, if there is one.
class RelayedDevice final : public Device {
 public:
  RelayedDevice(DeviceInfo device_info, std::unique_ptr<Device> own)
      : Device(std::move(device_info)), own_(std::move(own)) {}

  void relay(std::optional<Metric> metric, const DaemonAddress& daemon,
             const Relay::Sensor& sensor) {
    relays_.try_emplace(metric, daemon, sensor);
  }

  device::Reading read(Metric metric) override {
    if (relays_.contains(metric)) return relays_.at(metric).read();
    return own_ ? own_->read(metric) : device::Reading::failed(device::Fault::kUnsupported);
  }
  device::Reading read_energy_j() override {
    return relays_.contains({}) ? relays_.at({}).read() : own_->read_energy_j();
  }
  device::EnergyLimits energy_limits() override {
    device::EnergyLimits limits = own_ ? own_->energy_limits() : device::EnergyLimits{};
    // The daemon undoes wraps, so a step back is its restart and must not pass for one.
    if (relays_.contains({})) limits.counter_range_j = {};
    return limits;
  }
  std::optional<Throttle> read_throttle() override {
    return own_ ? own_->read_throttle() : std::nullopt;
  }
  std::optional<std::vector<device::Process>> read_processes() override {
    return own_ ? own_->read_processes() : std::nullopt;
  }

 private:
  std::unique_ptr<Device> own_;
  std::map<std::optional<Metric>, Relay> relays_;
};

/// Another machine's CPU 0 would pass for this one's.
bool is_on_this_machine(const DaemonAddress& daemon) {
  if (!daemon.socket_path.empty()) return true;
  std::string_view host = host_of(daemon.origin);
  return is_loopback_host(host) || equals_ignoring_case(take_until(host, '.'), host_name());
}

/// Asks only when there is a need. Throws `Error` if the daemon is of no help.
class Helper {
 public:
  explicit Helper(const DaemonAddress& daemon) : client_(daemon) {}

  /// Adds the packages that `found` lacks, and their DRAM.
  void add_cpus(const std::optional<std::vector<int>>& wanted, Found& found) {
    const Discovery& listed = discovery();
    if (listed.cpus.empty())
      throw Error("the daemon reads no CPU", "Enable cpu-read in gputallyd.");
    fetch("/cpu/get_cumulative_energy?cpu=true&dram=true");
    for (const DeviceKind kind : {DeviceKind::kCpu, DeviceKind::kDram}) {
      for (const auto& [id, has_dram] : listed.cpus) {
        const bool is_wanted = !wanted || std::ranges::count(*wanted, id) > 0;
        if (is_wanted && (kind == DeviceKind::kCpu || has_dram))
          add_zone(listed.describe(kind, id), found);
      }
    }
    std::erase_if(found.warnings, [](const Warning& each) { return each.id == kRaplRefused; });
  }

  void complete(std::unique_ptr<Device>& gpu) {
    std::vector<GpuRoute> forbidden;
    std::ranges::copy_if(kGpuRoutes, std::back_inserter(forbidden), [&](const GpuRoute& route) {
      const device::Reading reading =
          route.metric ? gpu->read(*route.metric) : gpu->read_energy_j();
      return reading.fault == device::Fault::kNoPermission;
    });
    if (forbidden.empty()) return;
    const int id = id_of(gpu->info);
    const DeviceInfo info = gpu->info;
    auto relayed = std::make_unique<RelayedDevice>(info, std::move(gpu));
    for (const GpuRoute& route : forbidden) {
      relayed->relay(route.metric, client_.address(),
                     {.path = fmt::format("/gpu/{}?gpu_ids={}", route.name, id),
                      .device = id,
                      .key = route.key,
                      .factor = route.factor});
    }
    gpu = std::move(relayed);
  }

 private:
  HttpReply fetch(const std::string& path) {
    HttpReply reply = client_.send({.path = path, .timeout_s = kDiscoveryTimeoutS});
    if (!reply.is_success()) throw client_.failure(reply);
    return reply;
  }

  const Discovery& discovery() {
    if (discovery_) return *discovery_;
    if (!is_on_this_machine(client_.address())) {
      throw Error(fmt::format("{} is not known to be this machine", client_.address().shown()),
                  "Name its socket in GPUTALLYD_SOCKET, or use localhost.");
    }
    const HttpReply reply = fetch("/discover");
    discovery_ = discovery_in(reply.body);
    if (!discovery_) throw client_.failure(reply);
    return *discovery_;
  }

  /// zeusd tells only the PCI address.
  int id_of(const DeviceInfo& gpu) {
    for (const auto& [id, listed] : discovery().gpus) {
      const bool has_its_place =
          !gpu.pci_address.empty() && equals_ignoring_case(listed.pci_address, gpu.pci_address);
      if (listed.uuid.empty() ? has_its_place : listed.uuid == gpu.uuid) return id;
    }
    throw Error("the daemon does not list " + gpu.uuid, "Enable gpu-read in gputallyd.");
  }

  void add_zone(DeviceInfo info, Found& found) {
    const auto is_it = [&](const auto& each) { return each->info.uuid == info.uuid; };
    if (std::ranges::any_of(found.devices, is_it)) return;
    const bool is_cpu = info.kind == DeviceKind::kCpu;
    info.note = "All that it drew, for any job on the machine, as the daemon read it.";
    auto zone = std::make_unique<RelayedDevice>(info, nullptr);
    zone->relay(std::nullopt, client_.address(),
                {.path = fmt::format("/cpu/get_cumulative_energy?cpu_ids={}&cpu={}&dram={}",
                                     info.index, is_cpu, !is_cpu),
                 .device = info.index,
                 .key = is_cpu ? "cpu_energy_uj" : "dram_energy_uj",
                 .factor = 1e-6});
    found.devices.push_back(std::move(zone));
  }

  DaemonClient client_;
  std::optional<Discovery> discovery_;
};

Warning no_help(const Error& error) {
  return {.id = "daemon-unavailable",
          .text = fmt::format("The daemon did not read what you may not: {}.", error.what()),
          .remedy = error.remedy()};
}

std::ptrdiff_t count_of(DeviceKind kind, const Found& found) {
  return std::ranges::count(found.devices, kind, [](const auto& each) { return each->info.kind; });
}

/// A package that is named and that nobody can read is an error, as it is without a daemon.
Found find_with_named_cpus(const DeviceSelection& selection, Helper& helper) {
  try {
    return device::find_devices(selection);
  } catch (const Error& error) {
    DeviceSelection without_cpus = selection;
    without_cpus.cpus.emplace();
    Found found = device::find_devices(without_cpus);
    try {
      helper.add_cpus(selection.cpus, found);
    } catch (const Error& refusal) {
      throw Error(fmt::format("{} {}", error.what(), no_help(refusal).text), refusal.remedy());
    }
    const std::set<int> named(selection.cpus->begin(), selection.cpus->end());
    if (count_of(DeviceKind::kCpu, found) < std::ssize(named)) throw;
    return found;
  }
}

}  // namespace

Found find_devices_with_daemon(const DeviceSelection& selection) {
  std::optional<DaemonAddress> daemon;
  try {
    if (device::simulated_gpu_count(selection) == 0) daemon = find_daemon();
  } catch (const Error& error) {
    Found found = device::find_devices(selection);
    found.warnings.push_back(no_help(error));
    return found;
  }
  if (!daemon) return device::find_devices(selection);

  Helper helper(*daemon);
  Found found =
      selection.cpus ? find_with_named_cpus(selection, helper) : device::find_devices(selection);
  // A container may hide the zones altogether. So does a virtual machine, which is no news.
  bool is_news = true;
  try {
    for (auto& each : found.devices) {
      if (each->info.kind == DeviceKind::kGpu) helper.complete(each);
    }
    is_news = std::ranges::count(found.warnings, kRaplRefused, &Warning::id) > 0;
    const bool takes_all_cpus = !selection.cpus && selection.parts.empty();
    if (takes_all_cpus && (is_news || count_of(DeviceKind::kCpu, found) == 0))
      helper.add_cpus(std::nullopt, found);
  } catch (const Error& error) {
    if (is_news) found.warnings.push_back(no_help(error));
  }
  return found;
}

}  // namespace gputally
