#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include <fmt/format.h>
#include <fnmatch.h>
#include <utf8proc.h>

namespace gputally {
namespace {

/// Windows-1252 differs from Latin-1 only from 0x80 to 0x9f.
constexpr std::u16string_view kWindows1252 =
    u"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";

const utf8proc_uint8_t* as_bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

std::string with_stray_bytes_decoded(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    utf8proc_int32_t code = 0;
    const auto length = utf8proc_iterate(as_bytes(bytes), std::ssize(bytes), &code);
    if (length < 0) {
      const auto byte = static_cast<unsigned char>(bytes.front());
      code = byte < 0xa0 ? kWindows1252[byte - 0x80] : byte;
    }
    std::array<utf8proc_uint8_t, 4> encoded{};
    text.append(encoded.begin(), encoded.begin() + utf8proc_encode_char(code, encoded.data()));
    bytes.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
  }
  return text;
}

bool is_continuation_byte(char c) { return (static_cast<unsigned char>(c) & 0xc0) == 0x80; }

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), to_lower);
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), to_upper);
  return result;
}

std::string capitalised(std::string_view text) {
  std::string result(text);
  if (!result.empty()) result.front() = to_upper(result.front());
  return result;
}

std::string folded(std::string_view name) {
  std::string result;
  for (const char c : name) {
    if (is_alphanumeric(c) || static_cast<unsigned char>(c) >= 0x80) result += to_lower(c);
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto count = std::ranges::count(text, separator); count >= 0; --count) {
    parts.push_back(take_until(text, separator));
  }
  return parts;
}

bool matches_glob(const std::string& pattern, std::string_view text) {
  return fnmatch(pattern.c_str(), std::string(text).c_str(), FNM_CASEFOLD) == 0;
}

std::string to_clean_utf8(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; })) {
    return std::string(bytes);
  }
  std::string text = with_stray_bytes_decoded(bytes);
  utf8proc_uint8_t* composed = nullptr;
  const auto length = utf8proc_map(as_bytes(text), std::ssize(text), &composed, UTF8PROC_COMPOSE);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(composed, std::free);
  if (length >= 0) text.assign(composed, composed + length);
  return text;
}

std::string excerpt(std::string_view bytes, std::size_t max_bytes) {
  std::string text = to_clean_utf8(bytes.substr(0, 4 * max_bytes));
  if (text.size() > max_bytes) {
    while (max_bytes > 0 && is_continuation_byte(text[max_bytes])) --max_bytes;
    text.replace(max_bytes, std::string::npos, "...");
  }
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (is_blank(text[i]) || text[i] == '\x7f') text[i] = ' ';
    // U+0080 to U+009F are control characters too, and some terminals obey them.
    if (text[i] == '\xc2' && static_cast<unsigned char>(text[i + 1]) < 0xa0)
      text.replace(i, 2, " ");
  }
  return text;
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](char c) {
    return is_alphanumeric(c) || contains("_-+.,:/@%=", {&c, 1});
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) {
    quoted += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
  }
  return quoted + "'";
}

std::string with_thousands(std::int64_t number) {
  std::string text = fmt::to_string(number);
  const std::ptrdiff_t first_digit = number < 0 ? 1 : 0;
  for (auto at = std::ssize(text) - 3; at > first_digit; at -= 3) text.insert(at, ",");
  return text;
}

std::string counted(std::int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", with_thousands(number), noun, number == 1 ? "" : "s");
}

}  // namespace gputally
