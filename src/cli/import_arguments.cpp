#include "cli/commands.hpp"

namespace gputally {

void add_import(CLI::App& /*parent*/, Action& /*action*/) {}

}  // namespace gputally
