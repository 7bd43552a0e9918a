#include "app/doctor/observe.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <ranges>
#include <thread>

#include "app/doctor/nvidia_smi.hpp"
#include "base/system.hpp"

namespace gputally::doctor {
namespace {

using enum Metric;

constexpr std::array kGpuMetrics{kAveragePower,      kGpuMemoryPower, kPowerLimit,  kGpuUtil,
                                 kMemoryUtil,        kMemoryUsed,     kMemoryTotal, kGpuTemperature,
                                 kMemoryTemperature, kSmClock,        kMemoryClock};
constexpr std::array kActivityMetrics{kEngineActive, kSmActive, kSmOccupancy, kTensorActive,
                                      kDramActive};

constexpr std::chrono::milliseconds kCounterStep{2};
/// What it takes for a sensor that compares two samples to have a value.
constexpr std::chrono::milliseconds kSecondSample{300};
constexpr double kPowerStepS = 0.01;
/// Between one of the other sensors and the next.
constexpr double kOthersStepS = 0.05;

std::vector<Trace> traces_for(const DeviceInfo& info, bool reads_gpm) {
  std::vector<Trace> traces{{}, {.metric = kPower}};
  if (info.kind != DeviceKind::kGpu) return traces;
  for (const Metric metric : kGpuMetrics) traces.push_back({.metric = metric});
  if (!reads_gpm) return traces;
  for (const Metric metric : kActivityMetrics) traces.push_back({.metric = metric});
  return traces;
}

class Observer {
 public:
  explicit Observer(device::Device& device) : device_(&device) {}

  [[nodiscard]] double now_s() const { return monotonic_s() - origin_s_; }

  void read(Trace& trace) const {
    if (trace.is_refused()) return;
    const double begin_s = now_s();
    const auto reading = trace.metric ? device_->read(*trace.metric) : device_->read_energy_j();
    trace.add(begin_s, now_s(), reading);
  }

  void read_each_once(std::vector<Trace>& traces) const {
    // Backwards, so that following the counter starts with no gap.
    for (Trace& trace : traces | std::views::reverse) read(trace);
    const auto is_early = [](const Trace& trace) { return trace.plateaus.empty(); };
    if (std::ranges::none_of(traces, is_early)) return;
    std::this_thread::sleep_for(kSecondSample);
    for (Trace& trace : traces | std::views::reverse) read(trace);
  }

  /// The counter every time, and the rest seldom enough not to hide its ticks.
  void read_what_is_due(std::vector<Trace>& traces) {
    read(traces[0]);
    if (now_s() >= power_due_s_) {
      read(traces[1]);
      power_due_s_ = now_s() + kPowerStepS;
    }
    if (traces.size() > 2 && now_s() >= others_due_s_) {
      read(traces[2 + (others_read_++ % (traces.size() - 2))]);
      others_due_s_ = now_s() + kOthersStepS;
    }
  }

 private:
  device::Device* device_;
  double origin_s_ = monotonic_s();
  double power_due_s_ = 0;
  double others_due_s_ = 0;
  std::size_t others_read_ = 0;
};

}  // namespace

Observation observe(device::Device& device, const Plan& plan) {
  Observation seen{.info = device.info,
                   .limits = device.energy_limits(),
                   .traces = traces_for(device.info, plan.reads_gpm),
                   .throttle = device.read_throttle()};
  if (const auto processes = device.read_processes()) seen.processes = processes->size();
  Observer observer(device);
  observer.read_each_once(seen.traces);
  if (plan.duration_s == 0) return seen;

  std::optional<NvidiaSmi> smi;
  if (!plan.nvidia_smi_path.empty()) smi.emplace(plan.nvidia_smi_path, device.info.uuid);
  const double end_s = observer.now_s() + plan.duration_s;
  while (observer.now_s() < end_s ||
         (smi && !smi->is_done() && observer.now_s() < plan.longest_s)) {
    observer.read_what_is_due(seen.traces);
    std::this_thread::sleep_for(kCounterStep);
  }
  seen.duration_s = observer.now_s();
  if (smi) seen.nvidia_smi = smi->output();
  return seen;
}

}  // namespace gputally::doctor
