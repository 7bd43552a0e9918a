#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gputally {

// These ignore the locale: files mean the same wherever they are read.
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; }
constexpr char to_upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 32) : c; }
constexpr bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }
constexpr bool is_alphanumeric(char c) { return is_digit(c) || is_letter(c); }
/// White space and the other control characters, such as the NULs that pad some exports.
constexpr bool is_blank(char c) { return static_cast<unsigned char>(c) <= ' '; }

constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

constexpr bool equals_ignoring_case(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (to_lower(a[i]) != to_lower(b[i])) return false;
  }
  return true;
}

constexpr bool starts_ignoring_case(std::string_view text, std::string_view prefix) {
  return equals_ignoring_case(text.substr(0, prefix.size()), prefix);
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Removes and returns the text before the first `separator`, or all of it if there is none.
constexpr std::string_view take_until(std::string_view& text, char separator) {
  const std::size_t at = text.find(separator);
  const std::string_view taken = text.substr(0, at);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + 1);
  return taken;
}

/// The value of text that is 1 to 18 digits and nothing else, if an `Integer` can hold it.
template <typename Integer = std::int64_t>
constexpr std::optional<Integer> parse_digits(std::string_view text) {
  if (text.empty() || text.size() > 18) return std::nullopt;
  std::int64_t value = 0;
  for (const char c : text) {
    if (!is_digit(c)) return std::nullopt;
    value = (value * 10) + (c - '0');
  }
  if (!std::in_range<Integer>(value)) return std::nullopt;
  return static_cast<Integer>(value);
}

std::string lower(std::string_view text);
std::string upper(std::string_view text);
/// With its first letter in upper case.
std::string capitalised(std::string_view text);

/// Only the letters and digits, in lower case: `Submit Time` and `submit_time` are one name.
std::string folded(std::string_view name);

std::vector<std::string_view> split(std::string_view text, char separator);

/// Shell-style matching with `*`, `?` and `[...]`, in any letter case.
bool matches_glob(const std::string& pattern, std::string_view text);

/// Valid UTF-8 in composed form. Bytes that are not UTF-8 are read as Windows-1252.
std::string to_clean_utf8(std::string_view bytes);

/// Users' text made safe for a one-line message: clean UTF-8, no control characters, cut short.
std::string excerpt(std::string_view bytes, std::size_t max_bytes = 60);

/// One word for a POSIX shell, quoted only if it needs to be.
std::string shell_quoted(std::string_view word);

/// `1,234,567`.
std::string with_thousands(std::int64_t number);

/// `1 job`, `1,200 jobs`.
std::string counted(std::int64_t number, std::string_view noun);

}  // namespace gputally
