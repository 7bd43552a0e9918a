#pragma once

#include <string_view>

namespace gputally::service::daemon {

/// One line on standard error, for the administrator.
void say(std::string_view text);

}  // namespace gputally::service::daemon
