#include "service/daemon/say.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/text.hpp"
#include "launch/descriptor.hpp"

namespace gputally::service::daemon {

void say(std::string_view text) {
  for (const std::string_view line : split(text, '\n'))
    launch::write_all(STDERR_FILENO, fmt::format("gputallyd: {}\n", excerpt(line, 2000)));
}

}  // namespace gputally::service::daemon
