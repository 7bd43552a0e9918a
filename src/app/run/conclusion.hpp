#pragma once

#include <string>

#include "analysis/job/job_use.hpp"
#include "app/run/run.hpp"

namespace gputally::run {

/// Merges a node's use with the others', and writes the files if that falls to this node. Returns
/// the text for standard error, which is empty if it falls to another. Never waits for long.
std::string conclude(const Run& run, job::JobUse use, const Settings& settings, Terminal terminal);

}  // namespace gputally::run
