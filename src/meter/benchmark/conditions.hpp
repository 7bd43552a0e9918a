#pragma once

#include <memory>
#include <optional>

#include <gputally/benchmark.hpp>

#include "meter/sampler.hpp"

namespace gputally::meter {

/// Watches the GPUs' heat and throttling from its making until `describe`. Both read the sensors
/// afresh, so they belong outside the window.
class Conditions {
 public:
  explicit Conditions(const Sampler& sampler);

  void describe(BenchmarkTrial& trial);

 private:
  /// Gives the highest temperature.
  std::optional<double> read_gpus();
  void note(std::optional<Throttle> throttle);

  const Sampler& sampler_;
  std::shared_ptr<Feed> feed_;
  std::optional<Throttle> throttle_;
  std::optional<double> temperature_before_c_;
};

/// A warning for each cause that slowed some trials and that nobody asked for.
std::vector<Warning> throttling_warnings(const std::vector<BenchmarkTrial>& trials,
                                         bool expects_power_cap);

}  // namespace gputally::meter
