#pragma once

#include <cstdint>

namespace gputally {

/// In place of an energy counter's reading, marks the sample with which a logger began. The step
/// that leads to it is a gap, however short.
inline constexpr std::int64_t kFreshStart = INT64_MAX;

}  // namespace gputally
