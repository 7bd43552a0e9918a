#pragma once

#include <cstdint>
#include <string_view>

#include "base/symbols.hpp"

namespace gputally {

/// Ids mostly count up. This hash keeps each ten of them side by side in a table, so that only one
/// look-up in ten waits for memory.
inline std::uint64_t hash_id(std::string_view id) {
  if (id.empty()) return 0;
  return hash_text(id.substr(0, id.size() - 1)) + static_cast<unsigned char>(id.back());
}

}  // namespace gputally
