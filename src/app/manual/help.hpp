#pragma once

#include <string>

#include "app/manual/outline.hpp"

namespace gputally::manual {

/// The help of the command that `program` has parsed. On a terminal it is wrapped to fit, except
/// for the lines to paste.
std::string help_of(const CLI::App& program);

}  // namespace gputally::manual
