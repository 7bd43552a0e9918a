#include "cli/commands.hpp"

namespace gputally {

void add_run(CLI::App& /*parent*/, Action& /*action*/) {}

}  // namespace gputally
