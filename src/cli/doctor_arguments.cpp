#include "cli/commands.hpp"

namespace gputally {

void add_doctor(CLI::App& /*parent*/, Action& /*action*/) {}

}  // namespace gputally
