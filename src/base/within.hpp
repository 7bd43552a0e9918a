#pragma once

#include <string_view>

#include <fmt/format.h>
#include <gputally/error.hpp>

namespace gputally {

/// Throws `Error` unless a library's option lies in its range, which NaN never does.
inline void check_within(std::string_view name, double value, double least, double most) {
  if (value >= least && value <= most) return;
  throw Error(fmt::format("{} cannot be {}", name, value),
              fmt::format("Give a number from {} to {}.", least, most));
}

}  // namespace gputally
