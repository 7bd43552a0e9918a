#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>

namespace gputally {

/// The seconds in the eight characters at `text`, if they are `HH:MM:SS`. Each row of an export has
/// several, so all eight are worked on at once, as the bytes of one word.
inline std::optional<std::uint32_t> parse_plain_clock(const char* text) {
  static_assert(std::endian::native == std::endian::little);
  const auto word_of = [](const char* bytes) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  };
  const std::uint64_t zeros = word_of("00:00:00");
  const std::uint64_t digits = word_of(text) ^ zeros;
  // A byte above its greatest value borrows, which sets its top bit.
  const std::uint64_t spare = (word_of("99:59:59") ^ zeros) - digits;
  if (((digits | spare) & 0x8080808080808080) != 0) return std::nullopt;

  const std::uint64_t pairs = (digits * 10) + (digits >> 8);
  const auto pair_at = [&](int byte) { return static_cast<std::uint8_t>(pairs >> (8 * byte)); };
  return (pair_at(0) * 3600) + (pair_at(3) * 60) + pair_at(6);
}

}  // namespace gputally
