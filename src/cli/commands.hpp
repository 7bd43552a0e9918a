#pragma once

#include <functional>

#include <CLI/CLI.hpp>

/// Each adds its subcommand, which sets `action` if it is the one chosen.
namespace gputally {

using Action = std::function<void()>;

void add_run(CLI::App& parent, Action& action);
void add_watch(CLI::App& parent, Action& action);
void add_doctor(CLI::App& parent, Action& action);

}  // namespace gputally
