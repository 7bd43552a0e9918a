#include "device/rapl.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "device/jetson.hpp"
#include "device/system_root.hpp"

namespace gputally::device {
namespace {

namespace fs = std::filesystem;

constexpr double kMicro = 1e-6;
/// Firmware that wants no limit sets a huge one.
constexpr double kNoLimitW = 1000;
/// A small package can exceed its sustained limit several times over for a moment.
constexpr double kLeastMaxPowerW = 50;

struct Zone {
  DeviceKind kind = DeviceKind::kCpu;
  int package = 0;
  fs::path counter;
  Maybe<> range_uj;
  Maybe<> max_power_w;
};

/// The zones of one device, which are several if each die has its own.
using Dies = std::vector<Zone>;
using Devices = std::map<std::pair<DeviceKind, int>, Dies>;

class RaplDevice final : public Device {
 public:
  RaplDevice(DeviceInfo device_info, Dies dies)
      : Device(std::move(device_info)), dies_(std::move(dies)) {}

  Reading read(Metric /*metric*/) override { return Reading::failed(Fault::kUnsupported); }

  /// The dies' counters have one range, so their sum wraps on it too.
  Reading read_energy_j() override {
    double sum_uj = 0;
    for (const Zone& die : dies_) {
      const Reading reading = read_system_number(die.counter);
      if (!reading.value) return reading;
      sum_uj += *reading.value;
    }
    const Maybe<> range_uj = dies_.front().range_uj;
    return {.value = (sum_uj > range_uj ? std::fmod(sum_uj, *range_uj) : sum_uj) * kMicro};
  }

  EnergyLimits energy_limits() override {
    Maybe<> max_power_w = 0;
    for (const Zone& die : dies_) max_power_w = max_power_w + die.max_power_w;
    return {.counter_range_j = dies_.front().range_uj * kMicro, .max_power_w = max_power_w};
  }

 private:
  Dies dies_;
};

Maybe<> max_power_w_of(const fs::path& folder) {
  Maybe<> most_w;
  for (const fs::path& file : list_system_folder(folder, "constraint_")) {
    if (file.native().ends_with("_uw"))
      most_w = greatest(most_w, read_system_number(file).value * kMicro);
  }
  return most_w > 0 && most_w < kNoLimitW ? greatest(most_w, kLeastMaxPowerW) : Maybe<>{};
}

Zone zone_in(const fs::path& folder, DeviceKind kind, int package) {
  const Maybe<> range_uj = read_system_number(folder / "max_energy_range_uj").value;
  return {.kind = kind,
          .package = package,
          .counter = folder / "energy_uj",
          .range_uj = range_uj > 0 ? range_uj : Maybe<>{},
          .max_power_w = kind == DeviceKind::kCpu ? max_power_w_of(folder) : Maybe<>{}};
}

/// `core` and `uncore` are inside their package, and so left out. `dram` only seems to be.
std::vector<Zone> zones_of(const fs::path& powercap, const std::string& interface) {
  std::vector<Zone> zones;
  for (const fs::path& folder : list_system_folder(powercap / interface, interface + ":")) {
    const std::string name = read_system_text(folder / "name");
    std::string_view rest = name;
    const std::string_view word = take_until(rest, '-');
    if (word == "psys") zones.push_back(zone_in(folder, DeviceKind::kBoard, 0));
    const auto package = parse_digits<int>(take_until(rest, '-'));
    if (word != "package" || !package) continue;
    zones.push_back(zone_in(folder, DeviceKind::kCpu, *package));
    for (const fs::path& child : list_system_folder(folder, interface + ":")) {
      if (read_system_text(child / "name") == "dram")
        zones.push_back(zone_in(child, DeviceKind::kDram, *package));
    }
  }
  return zones;
}

/// Two zones show one counter if a read of either falls between two reads of the other.
bool are_mirrors(const Zone& a, const Zone& b) {
  for (int tries = 0; tries < 2; ++tries) {
    const Maybe<> before = read_system_number(a.counter).value;
    const Maybe<> between = read_system_number(b.counter).value;
    const Maybe<> after = read_system_number(a.counter).value;
    // Otherwise it has just wrapped.
    if (before <= after) return before <= between && between <= after;
  }
  return false;
}

void add_die(const Zone& zone, Dies& dies) {
  const auto is_mirror = [&](const Zone& die) { return are_mirrors(die, zone); };
  // There is only one platform, whatever each package says of it.
  if (dies.empty() || (zone.kind != DeviceKind::kBoard && std::ranges::none_of(dies, is_mirror)))
    dies.push_back(zone);
}

struct Survey {
  Devices devices;
  /// The counters of devices that could not be read, and why.
  std::map<std::pair<DeviceKind, int>, std::pair<fs::path, Fault>> refused;
};

/// The MMIO interface shows the same hardware again, so it only fills gaps.
Survey survey_of(const fs::path& powercap) {
  Survey survey;
  for (const char* interface : {"intel-rapl", "intel-rapl-mmio"}) {
    Devices devices;
    std::set<std::pair<DeviceKind, int>> incomplete;
    for (const Zone& zone : zones_of(powercap, interface)) {
      const std::pair key(zone.kind, zone.package);
      const Reading reading = read_system_number(zone.counter);
      // Many boards have the platform's zone, and nothing wired to it.
      if (zone.kind == DeviceKind::kBoard && reading.value == 0) continue;
      if (reading.value) {
        add_die(zone, devices[key]);
      } else {
        incomplete.insert(key);
        survey.refused.try_emplace(key, zone.counter, reading.fault);
      }
    }
    for (const auto& key : incomplete) devices.erase(key);
    survey.devices.merge(devices);
  }
  std::erase_if(survey.refused,
                [&](const auto& each) { return survey.devices.contains(each.first); });
  return survey;
}

/// Docker masks the usual place, and Zeus has taught people to mount it at another.
Survey survey_of_machine() {
  const Survey mounted = survey_of(system_path("/zeus_sys/class/powercap"));
  return mounted.devices.empty() ? survey_of(system_path("/sys/class/powercap")) : mounted;
}

std::string cpu_name() {
  const std::string name = read_system_field(system_path("/proc/cpuinfo"), "model name");
  return name.empty() ? "CPU" : excerpt(name, 100);
}

DeviceInfo describe(DeviceKind kind, int package) {
  DeviceInfo info{.kind = kind,
                  .vendor = "rapl",
                  .uuid = "rapl-psys",
                  .name = "Platform",
                  .index = package,
                  .note = "All that it drew, for any job on the machine."};
  if (kind == DeviceKind::kBoard) return info;
  const bool is_cpu = kind == DeviceKind::kCpu;
  info.uuid = fmt::format("rapl-{}-{}", is_cpu ? "package" : "dram", package);
  info.name = is_cpu ? cpu_name() : "DRAM";
  return info;
}

std::optional<Warning> warning_of(const Survey& survey) {
  if (survey.refused.empty()) return std::nullopt;
  const auto& [counter, fault] = survey.refused.begin()->second;
  const char* what =
      survey.devices.empty() ? "CPU and DRAM energy are" : "Some CPU or DRAM energy is";
  if (fault != Fault::kNoPermission) {
    return Warning{
        .id = "rapl-unreadable",
        .text = fmt::format("{} not measured: {} gives no number.", what, counter.native()),
        .remedy = "Look for errors of intel_rapl in `dmesg`."};
  }
  return Warning{
      .id = "rapl-permission",
      .text = fmt::format("{} not measured: you may not read {}.", what, counter.native()),
      .remedy =
          "Linux keeps it for root, because it can leak secrets (CVE-2020-8694). An "
          "administrator can open it to a trusted group until the next boot: `find "
          "/sys/class/powercap/intel-rapl/ -name energy_uj -exec chgrp GROUP {} + -exec "
          "chmod g+r {} +`."};
}

void keep_only(const std::vector<int>& packages, Survey& survey) {
  const auto is_unwanted = [&](const auto& each) {
    const auto [kind, package] = each.first;
    return kind == DeviceKind::kBoard || std::ranges::count(packages, package) == 0;
  };
  std::erase_if(survey.refused, is_unwanted);
  for (const int package : packages) {
    if (survey.devices.contains({DeviceKind::kCpu, package})) continue;
    const std::string cause = fmt::format("cannot measure CPU {}", package);
    const bool has_no_zones = survey.devices.empty() && survey.refused.empty();
    if (const auto warning = has_no_zones ? no_rapl_warning() : warning_of(survey))
      throw Error(fmt::format("{}. {}", cause, warning->text), warning->remedy);
    throw Error(cause + ": there is no such package", "`gputally doctor` lists the packages.");
  }
  std::erase_if(survey.devices, is_unwanted);
}

}  // namespace

Warning no_rapl_warning() {
  return {.id = "rapl-absent",
          .text = "CPU and DRAM energy are not measured: there are no RAPL zones here.",
          .remedy =
              "Virtual machines have none. On a host, `sudo modprobe intel_rapl_msr` adds them, "
              "for AMD too. Docker needs "
              "`-v /sys/class/powercap/intel-rapl:/zeus_sys/class/powercap/intel-rapl:ro`."};
}

Found find_rapl_zones(const DeviceSelection& selection) {
  if (is_jetson() || (selection.cpus && selection.cpus->empty())) return {};
  Survey survey = survey_of_machine();
  if (selection.cpus) keep_only(*selection.cpus, survey);

  Found found;
  if (auto warning = warning_of(survey)) found.warnings.push_back(*std::move(warning));
  for (auto& [key, dies] : survey.devices) {
    found.devices.push_back(
        std::make_unique<RaplDevice>(describe(key.first, key.second), std::move(dies)));
  }
  return found;
}

}  // namespace gputally::device
