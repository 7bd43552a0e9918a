#include "base/program_start.hpp"

#include <csignal>

#include <fcntl.h>
#include <unistd.h>

#include "base/leftovers.hpp"

namespace gputally {

void prepare_program() {
  // The next file to be opened would take a closed stream's number, and so get its text. Opened
  // the wrong way round, the stream goes on failing.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  clear_leftovers_on_signals();
}

}  // namespace gputally
