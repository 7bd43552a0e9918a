#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "launch/command.hpp"

namespace gputally::service::daemon {

using launch::CommandResult;

/// Runs it without a shell or any input. When its time is up, its process group is killed. While
/// it runs it holds a shared lock on the file `witness`, even if the daemon is killed meanwhile.
CommandResult run_command(std::vector<std::string> words, double timeout_s,
                          const std::filesystem::path& witness = {});

}  // namespace gputally::service::daemon
