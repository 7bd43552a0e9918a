#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/symbols.hpp"

namespace gputally {

/// As `==`, which for texts of a few bytes spends most of its time calling the C library.
[[gnu::always_inline]] inline bool same_text(std::string_view a, std::string_view b) {
  const auto same_word = [&]<typename Word>(Word /*kind*/, std::size_t at) {
    return std::memcmp(&a[at], &b[at], sizeof(Word)) == 0;
  };
  const std::size_t size = a.size();
  if (size != b.size()) return false;
  if (size < 4)
    return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a.back() == b.back());
  if (size < 8) return same_word(std::uint32_t{}, 0) && same_word(std::uint32_t{}, size - 4);
  for (std::size_t at = 0; at + 8 < size; at += 8) {
    if (!same_word(std::uint64_t{}, at)) return false;
  }
  return same_word(std::uint64_t{}, size - 8);
}

/// Remembers what was worked out from texts seen lately, since those of a column mostly recur.
/// The empty text stands for `Value{}`.
template <typename Value, std::size_t kEntries = 512>
class TextMemo {
 public:
  /// `work_out` must give the same for a text each time. The result lasts until the next call.
  [[gnu::always_inline]] const Value& get(std::string_view text, const auto& work_out) {
    if (text.empty()) return of_nothing_;
    const Ends ends = ends_of(text);
    const bool is_long = text.size() > sizeof(Ends);
    const std::size_t at = (is_long ? hash_text(text) : hash_of(ends)) % kEntries;
    const Entry& entry = entries_[at];
    const bool is_known = entry.ends == ends && entry.size == text.size() &&
                          (!is_long || same_text(long_texts_[at], text));
    if (!is_known) remember(at, text, work_out);
    return entry.value;
  }

 private:
  /// A text's first and last bytes. With its size they are all of a short text, which can thus be
  /// found without a loop and in one line of the cache.
  struct Ends {
    std::uint64_t head = 0;
    std::uint64_t tail = 0;

    friend bool operator==(const Ends&, const Ends&) = default;
  };
  struct Entry {
    Ends ends;
    std::size_t size = 0;
    Value value{};
  };

  [[gnu::always_inline]] static Ends ends_of(std::string_view text) {
    const auto ends_as = [&]<typename Word>(Word word) {
      Word last = 0;
      std::memcpy(&word, &text.front(), sizeof word);
      std::memcpy(&last, &text[text.size() - sizeof last], sizeof last);
      return Ends{.head = word, .tail = last};
    };
    if (text.size() >= 8) return ends_as(std::uint64_t{});
    if (text.size() >= 4) return ends_as(std::uint32_t{});
    return text.size() >= 2 ? ends_as(std::uint16_t{}) : ends_as(std::uint8_t{});
  }
  static std::uint64_t hash_of(Ends ends) {
    // Only the top bits of a product depend on all those of its factors.
    const std::uint64_t sum = (ends.head * 0x9e3779b97f4a7c15) + (ends.tail * 0xc2b2ae3d27d4eb4f);
    return sum >> (64 - std::bit_width(kEntries - 1));
  }

  [[gnu::noinline]] void remember(std::size_t at, std::string_view text, const auto& work_out) {
    entries_[at] = {.ends = ends_of(text), .size = text.size(), .value = work_out(text)};
    if (text.size() <= sizeof(Ends)) return;
    long_texts_.resize(kEntries);
    long_texts_[at] = text;
  }

  Value of_nothing_{};
  std::vector<Entry> entries_ = std::vector<Entry>(kEntries);
  std::vector<std::string> long_texts_;
};

}  // namespace gputally
