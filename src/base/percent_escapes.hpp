#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace gputally {

/// The byte of an escape such as `%2C`, if `text` begins with one.
inline std::optional<char> percent_escape_at(std::string_view text) {
  if (text.size() < 3 || text.front() != '%') return std::nullopt;
  const std::string_view digits = text.substr(1, 2);
  unsigned char byte = 0;
  if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end())
    return std::nullopt;
  return static_cast<char>(byte);
}

/// A `%` that begins no escape stays.
inline std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const auto byte = percent_escape_at(text);
    decoded += byte.value_or(text.front());
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

}  // namespace gputally
