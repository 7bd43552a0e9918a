#pragma once

namespace gputally {

/// Makes a closed stream or a limit on a file's size an error like any other, and has signals
/// clear temporary files away. Not for a library, nor for a command whose job inherits all this.
void prepare_program();

}  // namespace gputally
