#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "base/text.hpp"

/// Looking a name up in a list that is written out in the code. Letter case counts.
namespace gputally {

using WordList = std::initializer_list<std::string_view>;

constexpr bool is_one_of(std::string_view word, WordList words) {
  return std::ranges::find(words, word) != words.end();
}

constexpr bool contains_any(std::string_view text, WordList parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

constexpr bool starts_with_any(std::string_view text, WordList starts) {
  return std::ranges::any_of(starts, [&](std::string_view each) { return text.starts_with(each); });
}

/// For tables, which keep their lists in one text with a space between the words.
constexpr bool is_in_spaced_list(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    if (take_until(list, ' ') == word) return true;
  }
  return false;
}

}  // namespace gputally
