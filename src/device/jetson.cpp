#include "device/jetson.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "device/system_root.hpp"

namespace gputally::device {
namespace {

namespace fs = std::filesystem;

/// What a driver calls the files of channel `{}`, in mW, mV and mA.
struct Spelling {
  std::string_view label;
  std::string_view power;
  std::string_view voltage;
  std::string_view current;
};
constexpr std::array kSpellings{
    Spelling{.label = "in{}_label",
             .power = "power{}_input",
             .voltage = "in{}_input",
             .current = "curr{}_input"},
    Spelling{.label = "rail_name_{}",
             .power = "in_power{}_input",
             .voltage = "in_voltage{}_input",
             .current = "in_current{}_input"},
};
/// The chip has three, which one driver counts from 0 and the other from 1. The rest are its
/// shunts.
constexpr int kLastChannel = 3;
/// An AGX Orin has no rail for its input. These three make it up; its memory is part of the last.
constexpr std::array<std::string_view, 3> kAgxOrinRails{"VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"};

struct Rail {
  std::string name;
  /// Empty if the driver leaves the multiplying to us.
  fs::path power;
  fs::path voltage;
  fs::path current;

  [[nodiscard]] Reading read_w() const {
    const Reading first = read_system_number(power.empty() ? voltage : power);
    if (!first.value || !power.empty()) return {.value = first.value / 1e3, .fault = first.fault};
    const Reading milliamperes = read_system_number(current);
    return {.value = first.value * milliamperes.value / 1e6, .fault = milliamperes.fault};
  }
};

class JetsonDevice final : public Device {
 public:
  JetsonDevice(DeviceInfo device_info, std::vector<Rail> rails)
      : Device(std::move(device_info)), rails_(std::move(rails)) {
    for (const char* file : {"/sys/devices/gpu.0/load", "/sys/devices/platform/gpu.0/load"}) {
      if (info.kind == DeviceKind::kGpu && is_present(system_path(file))) load_ = system_path(file);
    }
  }

  Reading read(Metric metric) override {
    if (metric == Metric::kPower) return read_power_w();
    if (metric != Metric::kGpuUtil || load_.empty()) return Reading::failed(Fault::kUnsupported);
    const Reading per_mille = read_system_number(load_);
    return {.value = per_mille.value / 10, .fault = per_mille.fault};
  }

  Reading read_energy_j() override { return Reading::failed(Fault::kUnsupported); }

 private:
  [[nodiscard]] Reading read_power_w() const {
    double sum_w = 0;
    for (const Rail& rail : rails_) {
      const Reading reading = rail.read_w();
      if (!reading.value) return reading;
      sum_w += *reading.value;
    }
    // A rail that is switched off does draw nothing, which the meter would take for no reading.
    return {.value = std::max(sum_w, info_of(Metric::kPower).least)};
  }

  std::vector<Rail> rails_;
  fs::path load_;
};

/// For each chip: its own folder, and those that the two drivers make under it.
std::vector<fs::path> sensor_folders() {
  std::vector<fs::path> folders;
  for (const fs::path& driver :
       list_system_folder(system_path("/sys/bus/i2c/drivers"), "ina3221")) {
    for (const fs::path& chip : list_system_folder(driver)) {
      if (!is_digit(chip.filename().native().front())) continue;
      folders.push_back(chip);
      std::ranges::copy(list_system_folder(chip, "iio"), std::back_inserter(folders));
      std::ranges::copy(list_system_folder(chip / "hwmon", "hwmon"), std::back_inserter(folders));
    }
  }
  return folders;
}

/// By name, so that a rail that shows twice counts once.
std::map<std::string, Rail> find_rails() {
  std::map<std::string, Rail> rails;
  for (const fs::path& folder : sensor_folders()) {
    for (const Spelling& spelling : kSpellings) {
      for (int channel = 0; channel <= kLastChannel; ++channel) {
        const auto file = [&](std::string_view pattern) {
          return folder / fmt::format(fmt::runtime(pattern), channel);
        };
        Rail rail{.name = excerpt(read_system_text(file(spelling.label))),
                  .power = is_present(file(spelling.power)) ? file(spelling.power) : "",
                  .voltage = file(spelling.voltage),
                  .current = file(spelling.current)};
        if (!rail.name.empty()) rails.try_emplace(rail.name, rail);
      }
    }
  }
  return rails;
}

/// A rail that feeds both the CPU and the GPU goes to the GPU, which draws most of it under load.
std::optional<DeviceKind> kind_of(const std::string& rail) {
  const std::string name = lower(rail);
  if (contains(name, "gpu")) return DeviceKind::kGpu;
  if (contains(name, "cpu")) return DeviceKind::kCpu;
  if (contains(name, "ddr") || name.starts_with("vddq")) return DeviceKind::kDram;
  if (name.ends_with("_in") || name == "vin" || contains(name, "total") || contains(name, "system"))
    return DeviceKind::kBoard;
  return std::nullopt;
}

std::map<DeviceKind, std::vector<Rail>> rails_by_kind(const std::map<std::string, Rail>& rails) {
  std::map<DeviceKind, std::vector<Rail>> by_kind;
  std::vector<Rail> agx_orin;
  for (const auto& [name, rail] : rails) {
    if (std::ranges::count(kAgxOrinRails, name) > 0) agx_orin.push_back(rail);
    const auto kind = kind_of(name);
    // One input may feed another.
    if (kind && !(kind == DeviceKind::kBoard && by_kind.contains(*kind)))
      by_kind[*kind].push_back(rail);
  }
  if (agx_orin.size() == kAgxOrinRails.size()) by_kind.try_emplace(DeviceKind::kBoard, agx_orin);
  return by_kind;
}

DeviceInfo describe(DeviceKind kind, const std::vector<Rail>& rails) {
  std::vector<std::string> names;
  std::ranges::transform(rails, std::back_inserter(names), &Rail::name);
  const std::string name = fmt::to_string(fmt::join(names, "+"));
  DeviceInfo info{.kind = kind,
                  .vendor = "jetson",
                  .uuid = fmt::format("jetson-{}-{}", host_name(), name),
                  .name = fmt::format("Jetson {}", name)};
  if (kind != DeviceKind::kGpu) return info;
  info.ordinals = {0};
  if (contains(lower(name), "soc")) info.note = "Its rail also feeds the rest of the chip.";
  if (contains(lower(name), "cpu")) info.note = "Its rail also feeds the CPU.";
  return info;
}

bool wants_cpu(const DeviceSelection& selection) {
  if (!selection.cpus) return true;
  for (const int cpu : *selection.cpus) {
    if (cpu != 0) throw Error(fmt::format("there is no CPU {}", cpu), "A Jetson has only CPU 0.");
  }
  return !selection.cpus->empty();
}

}  // namespace

bool is_jetson() {
  return is_present(system_path("/etc/nv_tegra_release")) ||
         is_present(system_path("/usr/lib/aarch64-linux-gnu/tegra"));
}

Found find_jetson_rails(const DeviceSelection& selection) {
  if (!is_jetson()) return {};
  const bool has_cpu = wants_cpu(selection);
  Found found;
  bool is_forbidden = false;
  for (auto& [kind, rails] : rails_by_kind(find_rails())) {
    if (!has_cpu && (kind == DeviceKind::kCpu || kind == DeviceKind::kDram)) continue;
    DeviceInfo info = describe(kind, rails);
    auto device = std::make_unique<JetsonDevice>(std::move(info), std::move(rails));
    if (device->read(Metric::kPower).fault == Fault::kNoPermission) {
      is_forbidden = true;
    } else {
      found.devices.push_back(std::move(device));
    }
  }
  if (is_forbidden || found.devices.empty()) {
    found.warnings.push_back(
        {.id = "jetson-rails-unreadable",
         .text = "This Jetson's power rails cannot be read, or not all of them.",
         .remedy = "Check that you may read the files under /sys/bus/i2c/drivers/ina3221*/; some "
                   "releases keep them for root. A container needs /sys."});
  }
  return found;
}

}  // namespace gputally::device
