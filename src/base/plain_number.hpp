#pragma once

#include <charconv>
#include <cmath>
#include <string_view>
#include <system_error>

#include "base/maybe.hpp"

namespace gputally {

/// The value of text that is a finite number as programs write it, such as `-1.5e3`, and nothing
/// else. What people write in tables needs `parse_number`.
inline Maybe<> parse_finite(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() && std::isfinite(value) ? value : Maybe<>{};
}

}  // namespace gputally
