#pragma once

#include <functional>
#include <span>

#include <CLI/CLI.hpp>

/// Each adds its subcommand, which sets `action` if it is the one chosen.
namespace gputally {

using Action = std::function<void()>;

/// Takes the job's own words off the end of `line`, since CLI11 would interpret some of them.
void add_run(CLI::App& parent, Action& action, std::span<const char* const>& line);
void add_watch(CLI::App& parent, Action& action);
void add_doctor(CLI::App& parent, Action& action);

}  // namespace gputally
