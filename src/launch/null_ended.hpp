#pragma once

#include <string>
#include <vector>

namespace gputally::launch {

/// As `exec` and `posix_spawn` take words and variables. The pointers lead into `texts`.
inline std::vector<char*> null_ended(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace gputally::launch
