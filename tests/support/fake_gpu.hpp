#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <utility>

#include "device/device.hpp"

namespace gputally::testing {

/// The true energy since time 0, of which power is the slope.
using EnergyOverTime = std::function<double(double time_s)>;

inline EnergyOverTime steady(double power_w) {
  return [=](double time_s) { return power_w * time_s; };
}

/// `high_w` for the first `high_s` of each period, and `low_w` for the rest.
inline EnergyOverTime square_wave(double low_w, double high_w, double high_s, double period_s) {
  return [=](double time_s) {
    const double periods = std::floor(time_s / period_s);
    const double high_total_s =
        (periods * high_s) + std::min(time_s - (periods * period_s), high_s);
    return (low_w * time_s) + ((high_w - low_w) * high_total_s);
  };
}

struct FakeGpuPlan {
  using Distortion = std::function<device::Reading(double time_s, double value)>;

  EnergyOverTime energy_j = steady(200);
  /// 0 for a counter that is always current.
  double tick_s = 0.1;
  double phase_s = 0.037;
  /// Each tick is late by up to this.
  double jitter_s = 0;
  device::EnergyLimits limits{.max_power_w = 400};
  double share = 1;
  Distortion counter = truthful;
  Distortion power = truthful;

  static device::Reading truthful(double /*time_s*/, double value) { return {.value = value}; }
  static device::Reading absent(double /*time_s*/, double /*value*/) {
    return device::Reading::failed(device::Fault::kUnsupported);
  }
};

/// Is at work whenever it draws over 100 W.
class FakeGpu final : public device::Device {
 public:
  /// `call` stands for a call to the driver, and gives the time.
  FakeGpu(FakeGpuPlan plan, std::function<double()> call)
      : Device({.uuid = "GPU-fake", .ordinals = {0}, .share = plan.share}),
        plan_(std::move(plan)),
        call_(std::move(call)) {}

  device::Reading read(Metric metric) override {
    if (metric != Metric::kPower && metric != Metric::kGpuUtil)
      return device::Reading::failed(device::Fault::kUnsupported);
    const double time_s = call_();
    const double power_w = (plan_.energy_j(time_s + 1e-5) - plan_.energy_j(time_s)) / 1e-5;
    if (metric == Metric::kPower) return plan_.power(time_s, power_w);
    return {.value = power_w > 100 ? 100 : 0};
  }

  device::Reading read_energy_j() override {
    const double time_s = call_();
    return plan_.counter(time_s, plan_.energy_j(last_tick_s(time_s)));
  }

  device::EnergyLimits energy_limits() override { return plan_.limits; }

 private:
  [[nodiscard]] double last_tick_s(double time_s) const {
    if (plan_.tick_s == 0) return time_s;
    const auto time_of = [this](double tick) {
      const double noise = std::abs(std::fmod(std::sin(tick) * 43'758.5, 1));
      return plan_.phase_s + (tick * plan_.tick_s) + (noise * plan_.jitter_s);
    };
    const double tick = std::floor((time_s - plan_.phase_s) / plan_.tick_s);
    return time_of(tick) <= time_s ? time_of(tick) : time_of(tick - 1);
  }

  FakeGpuPlan plan_;
  std::function<double()> call_;
};

}  // namespace gputally::testing
