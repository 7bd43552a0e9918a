#include "app/doctor/surroundings.hpp"

#include <charconv>
#include <cstdint>

#include "device/system_root.hpp"

namespace gputally::doctor {
namespace {

constexpr int kCapSysAdmin = 21;

std::optional<std::uint64_t> hex_setting(const char* path, std::string_view name) {
  const std::string text = device::read_system_field(device::system_path(path), name);
  std::uint64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value, 16).ec != std::errc())
    return std::nullopt;
  return value;
}

}  // namespace

Surroundings look_around() {
  Surroundings around;
  for (const launch::ProfilerInfo& info : launch::kProfilerPrograms) {
    if (std::string path = launch::find_profiler(info.profiler); !path.empty())
      around.profilers.push_back({.info = info, .path = std::move(path)});
  }
  // Root in a container usually lacks this capability, so the user's id tells nothing.
  if (const auto capabilities = hex_setting("/proc/self/status", "CapEff"))
    around.may_set_limits = ((*capabilities >> kCapSysAdmin) & 1U) != 0;
  if (const auto is_restricted = hex_setting("/proc/driver/nvidia/params", "RmProfilingAdminOnly"))
    around.may_profile = *is_restricted == 0 ? true : around.may_set_limits;
  return around;
}

}  // namespace gputally::doctor
