#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/maybe.hpp"

namespace gputally {

/// The parts into which allocated GPU time falls, each second into exactly one.
enum class Part : std::uint8_t {
  kWorking,
  kStalled,
  kStartUp,     ///< Idle from the job's start until that GPU's first work.
  kMidRun,      ///< Idle between spells of work.
  kTail,        ///< Idle from that GPU's last work until the job's end.
  kNeverUsed,   ///< No GPU of the job ever worked.
  kUnusedGpus,  ///< This GPU never worked, while others of the job did.
  kOtherIdle,   ///< Idle, but of an unknown owner, modelled, or next to an edge that was not seen.
  kUnobserved,
};
inline constexpr std::size_t kPartCount = static_cast<std::size_t>(Part::kUnobserved) + 1;

constexpr bool is_idle(Part part) { return part >= Part::kStartUp && part <= Part::kOtherIdle; }

/// GPU-seconds and measured GPU energy, by part.
struct TimeSplit {
  std::array<double, kPartCount> gpu_s{};
  /// Missing where no power was measured.
  std::array<Maybe<>, kPartCount> energy_j;

  void add(const TimeSplit& other);
  void add(Part part, double seconds, Maybe<> joules = {});
  /// Its hours are multiplied by `factor`, and its energy is not.
  void scale_time(double factor);

  [[nodiscard]] double seconds(Part part) const { return gpu_s[static_cast<std::size_t>(part)]; }
  [[nodiscard]] double active_s() const;
  [[nodiscard]] double idle_s() const;
  [[nodiscard]] double observed_s() const { return active_s() + idle_s(); }
  [[nodiscard]] double total_s() const;
  [[nodiscard]] Maybe<> joules(Part part) const { return energy_j[static_cast<std::size_t>(part)]; }
  [[nodiscard]] Maybe<> active_j() const;
  [[nodiscard]] Maybe<> idle_j() const;
  [[nodiscard]] Maybe<> total_j() const;
};

}  // namespace gputally
