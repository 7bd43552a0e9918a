#include "cli/commands.hpp"

namespace gputally {

void add_job_command(CLI::App& /*parent*/, Action& /*action*/) {}

}  // namespace gputally
