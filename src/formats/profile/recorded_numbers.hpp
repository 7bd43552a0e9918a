#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "model/profile/timeline.hpp"

/// Whole numbers that a profiler may have left out, as a timeline's records hold them.
namespace gputally::profile {

/// The low 32 bits of an id, which is 0 if missing.
inline std::uint32_t small_id(std::optional<std::int64_t> id) {
  return static_cast<std::uint32_t>(id.value_or(0));
}

inline Correlation as_correlation(std::optional<std::int64_t> number) {
  return number ? static_cast<Correlation>(*number) : kNoCorrelation;
}

inline std::int64_t as_byte_count(std::optional<std::int64_t> number) {
  return std::max(number.value_or(kUnknownBytes), kUnknownBytes);
}

}  // namespace gputally::profile
