#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputally::service::daemon {

/// As a POSIX shell would, with its quotes and backslashes, but expanding nothing. Nothing if a
/// quote is left open.
std::optional<std::vector<std::string>> split_words(std::string_view line);

}  // namespace gputally::service::daemon
