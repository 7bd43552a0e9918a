#pragma once

#include <functional>
#include <span>
#include <string_view>

namespace gputally {

inline bool is_run(std::span<const char* const> line) {
  return line.size() > 1 && std::string_view(line[1]) == "run";
}

/// The work that the command line asks for, which for `--help` is to print it.
/// Throws `UsageError` if the line is wrong.
std::function<void()> parse_arguments(int argc, const char* const* argv);

}  // namespace gputally
