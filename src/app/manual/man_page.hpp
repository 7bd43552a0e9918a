#pragma once

#include <string>

#include "app/manual/outline.hpp"

namespace gputally::manual {

/// In the macros of man(7). It holds no date, so that a build can be reproduced.
std::string man_page(const Command& command, int section);

}  // namespace gputally::manual
