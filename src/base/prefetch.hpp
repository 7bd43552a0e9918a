#pragma once

#include <cstddef>

namespace gputally {

/// Asks for the memory of `count` objects, which will be needed soon.
template <typename T>
[[gnu::always_inline]] inline void prefetch(const T* first, std::size_t count = 1) {
  constexpr std::size_t kCacheLineBytes = 64;
  const auto* const bytes = reinterpret_cast<const char*>(first);
  for (std::size_t at = 0; at < count * sizeof(T); at += kCacheLineBytes)
    __builtin_prefetch(bytes + at);
}

}  // namespace gputally
