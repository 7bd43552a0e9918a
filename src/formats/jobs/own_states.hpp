#pragma once

#include <optional>
#include <string_view>

#include "base/text.hpp"
#include "model/read_options.hpp"

namespace gputally {

/// What the settings say that a word means. In every format this outranks its usual meaning.
inline std::optional<State> own_state(std::string_view word, const ReadOptions& options) {
  if (options.states.empty()) return std::nullopt;
  const auto found = options.states.find(folded(word));
  return found == options.states.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace gputally
