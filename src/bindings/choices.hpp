#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include <gputally/error.hpp>
#include <gputally/measurement.hpp>

#include "base/text.hpp"

namespace gputally::bindings {

/// Python gives a word where C++ has an enumerator.
template <typename Enum>
Enum chosen(const std::string& subject, std::string_view word,
            std::initializer_list<std::pair<std::string_view, Enum>> choices) {
  std::string words;
  for (const auto& [name, value] : choices) {
    if (name == word) return value;
    words.append(words.empty() ? "" : ", ").append(name);
  }
  throw Error("there is no " + subject + " '" + excerpt(word) + "'", "Give one of " + words + ".");
}

inline DeviceKind device_kind(std::string_view word) {
  using enum DeviceKind;
  return chosen<DeviceKind>("kind of device", word,
                            {{"gpu", kGpu}, {"cpu", kCpu}, {"dram", kDram}, {"board", kBoard}});
}

}  // namespace gputally::bindings
