// What the kernel shows under /sys and /proc.

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>

#include "app/doctor/surroundings.hpp"
#include "base/text.hpp"
#include "device/jetson.hpp"
#include "device/rapl.hpp"
#include "harness.hpp"
#include "launch/process_status.hpp"

namespace gputally::fuzz {
namespace {

/// Files under the made-up root, which are gone before the next case.
class SystemTree {
 public:
  /// Each line is `PATH=TEXT`, with `~` for a line's end.
  explicit SystemTree(std::string_view lines) {
    for (std::string_view line : split(lines, '\n')) {
      const std::string_view path = take_until(line, '=');
      if (!is_inside(path)) continue;
      std::string text(line);
      std::ranges::replace(text, '~', '\n');
      std::error_code ignored;
      create_directories((root_ / path).parent_path(), ignored);
      std::ofstream(root_ / path, std::ios::binary) << text;
    }
  }
  SystemTree(const SystemTree&) = delete;
  SystemTree& operator=(const SystemTree&) = delete;
  ~SystemTree() {
    std::error_code ignored;
    for (const std::string_view top : kTops) remove_all(root_ / top, ignored);
  }

 private:
  static constexpr std::size_t kLongestPath = 200;
  static constexpr std::array<std::string_view, 4> kTops{"etc", "proc", "sys", "zeus_sys"};

  static bool is_inside(std::string_view path) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
    return std::ranges::count(kTops, path.substr(0, path.find('/'))) > 0 && !contains(path, "..") &&
           path.size() <= kLongestPath && std::ranges::all_of(path, is_plain);
  }

  std::filesystem::path root_ = scratch_path("");
};

void read_devices(const device::Found& found) {
  for (const auto& each : found.devices) {
    expect_fit_to_show(each->info.name + each->info.uuid);
    const device::EnergyLimits limits = each->energy_limits();
    for (const Maybe<> figure :
         {each->read_energy_j().value, each->read(Metric::kPower).value,
          each->read(Metric::kGpuUtil).value, limits.counter_range_j, limits.max_power_w})
      expect(std::isfinite(figure.value_or(0)), "a sensor's figure is not finite");
    expect(each->info.index >= 0, "a device's number is negative");
  }
}

void read_tree(const Case& input) {
  const SystemTree tree(input.text());
  DeviceSelection selection;
  if (input.has("first-cpu")) selection.cpus = {0};
  doctor::look_around();
  read_devices(device::find_jetson_rails(selection));
  read_devices(device::find_rapl_zones(selection));
}

/// A process chooses its own name, which must not pass for its parent or its start.
void read_process(const Case& input) {
  launch::parse_process_status(input.text());
  const auto status = launch::parse_process_status(
      "7 (" + std::string(input.text()) + ") S 5 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 4711 0 0");
  expect(status && status->name == input.text() && status->parent == 5 &&
             status->start_time == "4711" && !status->has_ended,
         "a process's name changes its status");
}

constexpr auto kSystemReaders = std::to_array<Reader>({
    {.family = "system", .name = "tree", .read = read_tree},
    {.family = "system", .name = "process", .read = read_process},
});

}  // namespace

std::span<const Reader> system_readers() { return kSystemReaders; }

}  // namespace gputally::fuzz
