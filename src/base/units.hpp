#pragma once

namespace gputally {

inline constexpr double kJoulesPerKwh = 3.6e6;
inline constexpr double kBytesInMib = 1024 * 1024;
inline constexpr double kMibInGib = 1024;

}  // namespace gputally
