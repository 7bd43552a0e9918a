#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace gputally {

/// Why a GPU's clocks are held down, as bits.
using Throttle = std::uint8_t;
inline constexpr Throttle kThrottledByPowerCap = 1;
inline constexpr Throttle kThrottledByHeat = 2;
/// A power brake, or a slowdown whose cause the hardware does not name.
inline constexpr Throttle kThrottledByHardware = 4;
inline constexpr Throttle kThrottledByClockSetting = 8;

/// As every output spells them, from the lowest bit up.
inline constexpr std::array<std::string_view, 4> kThrottleReasons{"power-cap", "heat", "hardware",
                                                                  "clock-setting"};

inline std::vector<std::string_view> reasons_in(Throttle throttle) {
  std::vector<std::string_view> reasons;
  for (std::size_t bit = 0; bit < kThrottleReasons.size(); ++bit) {
    if (((throttle >> bit) & 1) != 0) reasons.push_back(kThrottleReasons.at(bit));
  }
  return reasons;
}

}  // namespace gputally
