#pragma once

#include <functional>

#include "app/manual/outline.hpp"

namespace gputally::manual {

/// Sections of the manual.
inline constexpr int kUserCommands = 1;
inline constexpr int kSystemCommands = 8;

/// Adds `completion` and `manual`, which set the longer-lived `action`.
void add_commands(CLI::App& program, int section, std::function<void()>& action);

}  // namespace gputally::manual
