#include "base/json_string.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace gputally {

std::string json_string(std::string_view bytes) {
  std::string json = "\"";
  for (const char c : to_clean_utf8(bytes)) {
    if (c == '"' || c == '\\') json += '\\';
    if (is_blank(c) && c != ' ') {
      json += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      json += c;
    }
  }
  return json + '"';
}

}  // namespace gputally
