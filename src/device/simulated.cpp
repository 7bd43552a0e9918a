#include "device/simulated.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace gputally::device {
namespace {

constexpr int kMostGpus = 64;
constexpr double kIdleW = 60;
constexpr double kBusyW = 300;
constexpr double kLimitW = 400;
constexpr double kTickS = 0.1;
/// Like a training loop that stops to save a checkpoint.
constexpr double kCycleS = 10;
constexpr double kBusyS = 8;

class SimulatedGpu final : public Device {
 public:
  using Device::Device;

  Reading read(Metric metric) override {
    const double phase_s = std::fmod(monotonic_s(), kCycleS);
    const bool is_busy = phase_s < kBusyS;
    switch (metric) {
      case Metric::kPower:
        return {.value = is_busy ? kBusyW : kIdleW};
      case Metric::kAveragePower:
        return {.value = energy_j_at(kCycleS + phase_s) - energy_j_at(kCycleS + phase_s - 1)};
      case Metric::kGpuUtil:
        return {.value = is_busy ? 97 : 0};
      case Metric::kMemoryUtil:
        return {.value = is_busy ? 40 : 0};
      case Metric::kMemoryUsed:
        return {.value = 24'576};
      case Metric::kMemoryTotal:
        return {.value = 40'960};
      case Metric::kPowerLimit:
        return {.value = kLimitW};
      case Metric::kSmClock:
        return {.value = is_busy ? 1410 : 210};
      case Metric::kMemoryClock:
        return {.value = 1215};
      case Metric::kGpuTemperature:
        return {.value = std::round(is_busy ? 58 + phase_s : 66 - (4 * (phase_s - kBusyS)))};
      default:
        return Reading::failed(Fault::kUnsupported);
    }
  }

  Reading read_energy_j() override {
    return {.value = energy_j_at(std::floor(monotonic_s() / kTickS) * kTickS)};
  }
  EnergyLimits energy_limits() override { return {.max_power_w = kLimitW}; }
  std::optional<Throttle> read_throttle() override { return 0; }

 private:
  static double energy_j_at(double time_s) {
    const double cycles = std::floor(time_s / kCycleS);
    const double busy_s = (cycles * kBusyS) + std::min(time_s - (cycles * kCycleS), kBusyS);
    return (kIdleW * time_s) + ((kBusyW - kIdleW) * busy_s);
  }
};

}  // namespace

int simulated_gpu_count(const DeviceSelection& selection) {
  const std::string text = selection.simulated_gpus != 0
                               ? std::to_string(selection.simulated_gpus)
                               : environment_variable("GPUTALLY_SIMULATE").value_or("");
  if (text.empty()) return 0;
  const auto count = parse_digits(text);
  if (count && *count <= kMostGpus) return static_cast<int>(*count);
  throw Error(fmt::format("cannot simulate '{}' GPUs", excerpt(text)),
              fmt::format("Give a number up to {}, as in GPUTALLY_SIMULATE=2.", kMostGpus));
}

Found simulated_gpus(int count) {
  Found found;
  const auto machine = static_cast<std::uint32_t>(std::hash<std::string>{}(host_name()));
  for (int index = 0; index < count; ++index) {
    found.devices.push_back(std::make_unique<SimulatedGpu>(DeviceInfo{
        .vendor = "simulated",
        .uuid = fmt::format("GPU-simulated-{:08x}-{}", machine, index),
        .name = "Simulated GPU",
        .index = index,
        .ordinals = {index},
        .note = "Simulated: its figures have nothing to do with the job.",
        .is_simulated = true,
    }));
  }
  return found;
}

}  // namespace gputally::device
