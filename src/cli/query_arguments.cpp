#include "cli/commands.hpp"

namespace gputally {

void add_query(CLI::App& /*parent*/, Action& /*action*/) {}

}  // namespace gputally
