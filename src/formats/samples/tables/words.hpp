#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

/// Reads text eight bytes at a time. There must be eight readable bytes after it, as in a `Chunk`.
namespace gputally::words {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::size_t kBytes = 8;
/// Greater than any number that a word can spell, and safe to add to or multiply by 1,000.
inline constexpr std::uint64_t kNotANumber = std::uint64_t{1} << 48;
inline constexpr std::array<std::uint64_t, kBytes + 1> kPowersOfTen{
    1, 10, 100, 1'000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000};

constexpr std::uint64_t in_each_byte(std::uint8_t byte) {
  return std::uint64_t{0x0101010101010101} * byte;
}

inline std::uint64_t load(const char* text) {
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word;
}

/// One to eight characters as the values of digits, after as many leading zeros as fill the word.
inline std::uint64_t digits_of(std::string_view text) {
  return (load(text.begin()) ^ in_each_byte('0')) << (8 * (kBytes - text.size()));
}

/// The top bit of each byte that is no digit. It may mark a byte after such a one too.
constexpr std::uint64_t other_bytes(std::uint64_t digits) {
  return ((digits + in_each_byte(0x76)) | digits) & in_each_byte(0x80);
}

/// Joins neighbouring digits into pairs, then fours, then all eight.
constexpr std::uint64_t value_of(std::uint64_t digits) {
  digits = ((digits * ((10 << 8) + 1)) >> 8) & 0x00ff00ff00ff00ff;
  digits = ((digits * ((100 << 16) + 1)) >> 16) & 0x0000ffff0000ffff;
  return (digits * ((std::uint64_t{10'000} << 32) + 1)) >> 32;
}

/// The value of one to eight digits.
inline std::uint64_t whole_number(std::string_view text) {
  const std::uint64_t digits = digits_of(text);
  return other_bytes(digits) == 0 ? value_of(digits) : kNotANumber;
}

/// A thousand times the value of up to eight characters: digits, with up to three after `mark`.
inline std::uint64_t thousandths(std::string_view text, char mark) {
  if (text.size() - 1 >= kBytes) return kNotANumber;
  const std::uint64_t digits = digits_of(text);
  const std::uint64_t others = other_bytes(digits);
  if (others == 0) return value_of(digits) * 1000;

  const auto mark_bit = static_cast<unsigned>(std::countr_zero(others)) - 7;
  const unsigned decimals = 7 - (mark_bit / 8);
  const std::uint64_t unmarked = digits ^ (static_cast<std::uint64_t>(mark ^ '0') << mark_bit);
  const bool has_one_mark = (others & (others - 1)) == 0 && ((unmarked >> mark_bit) & 0xff) == 0;
  if (!has_one_mark || decimals - 1 >= 3) return kNotANumber;
  // The digits before the mark move up into its place.
  const std::uint64_t whole = unmarked & ((std::uint64_t{1} << mark_bit) - 1);
  return value_of(unmarked + (whole * 255)) * kPowersOfTen[3 - decimals];
}

}  // namespace gputally::words
