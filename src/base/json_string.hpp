#pragma once

#include <string>
#include <string_view>

namespace gputally {

/// Any bytes as a JSON string, with its quotes. Those that are not UTF-8 are read as Windows-1252.
std::string json_string(std::string_view bytes);

}  // namespace gputally
