#pragma once

#include <optional>
#include <string>

/// What the process can tell about its machine.
namespace gputally {

/// Never steps back, and is the same for every process on the machine.
double monotonic_s();
double unix_now_s();

/// Nothing if it is not set, which for some variables differs from being empty.
std::optional<std::string> environment_variable(const char* name);

/// Without its domain.
std::string host_name();

}  // namespace gputally
