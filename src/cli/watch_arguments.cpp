#include "cli/commands.hpp"

namespace gputally {

void add_watch(CLI::App& /*parent*/, Action& /*action*/) {}

}  // namespace gputally
