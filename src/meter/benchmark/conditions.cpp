#include "meter/benchmark/conditions.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.hpp"

namespace gputally::meter {
namespace {

/// Twenty minutes of eight GPUs at the usual interval.
constexpr std::size_t kMostSamples = 100'000;

struct Cause {
  Throttle bit;
  std::string_view words;
  /// Empty if somebody must have chosen it.
  std::string_view remedy;
};

constexpr auto kCauses = std::to_array<Cause>({
    {.bit = kThrottledByPowerCap,
     .words = "its power limit",
     .remedy = "The figures hold for this limit only. If that is meant, set expects_power_cap."},
    {.bit = kThrottledByHeat,
     .words = "heat",
     .remedy = "Lengthen the cooldown, shorten the trials, or see to the cooling."},
    {.bit = kThrottledByHardware,
     .words = "a hardware slowdown",
     .remedy = "Have its power supply and cooling checked, and measure on another GPU."},
    {.bit = kThrottledByClockSetting},
});

}  // namespace

Conditions::Conditions(const Sampler& sampler)
    : sampler_(sampler), feed_(sampler.subscribe(kMostSamples)) {
  Sampler::take(*feed_);  // It begins with samples from before the trial.
  temperature_before_c_ = read_gpus();
}

void Conditions::describe(BenchmarkTrial& trial) {
  trial.temperature_before_c = temperature_before_c_;
  trial.temperature_after_c = read_gpus();
  for (const Sample& sample : Sampler::take(*feed_).samples) note(sample.throttle);
  if (!throttle_) return;
  trial.throttled_by.emplace();
  for (const std::string_view reason : reasons_in(*throttle_))
    trial.throttled_by->emplace_back(reason);
}

std::optional<double> Conditions::read_gpus() {
  const MetricInfo& info = info_of(Metric::kGpuTemperature);
  std::optional<double> hottest_c;
  for (std::size_t place = 0; place < sampler_.devices().size(); ++place) {
    if (sampler_.devices()[place].kind != DeviceKind::kGpu) continue;
    sampler_.with_device(place, [&](device::Device& gpu) {
      note(gpu.read_throttle());
      const Maybe<> read_c = gpu.read(info.metric).value;
      if (read_c >= hottest_c.value_or(info.least) && read_c <= info.greatest) hottest_c = *read_c;
    });
  }
  return hottest_c;
}

void Conditions::note(std::optional<Throttle> throttle) {
  if (throttle) throttle_ = throttle_.value_or(0) | *throttle;
}

std::vector<Warning> throttling_warnings(const std::vector<BenchmarkTrial>& trials,
                                         bool expects_power_cap) {
  std::vector<Warning> warnings;
  for (const Cause& cause : kCauses) {
    const std::string_view name = reasons_in(cause.bit).front();
    const auto slowed = std::ranges::count_if(trials, [&](const BenchmarkTrial& trial) {
      return trial.throttled_by && std::ranges::count(*trial.throttled_by, name) > 0;
    });
    const bool is_meant =
        cause.remedy.empty() || (expects_power_cap && cause.bit == kThrottledByPowerCap);
    if (slowed == 0 || is_meant) continue;
    warnings.push_back({.id = fmt::format("throttled-by-{}", name),
                        .text = fmt::format("A GPU was held back by {} in {} of {}.", cause.words,
                                            slowed, counted(std::ssize(trials), "trial")),
                        .remedy = std::string(cause.remedy)});
  }
  return warnings;
}

}  // namespace gputally::meter
