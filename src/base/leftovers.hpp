#pragma once

#include <functional>
#include <string>

#include <sys/types.h>

/// What must not outlive a program that a signal ends, since no destructor runs then.
///
/// In a process that has not called `clear_leftovers_on_signals`, such as Python's, nothing is
/// noted and no signal is touched.
namespace gputally {

void clear_leftovers_on_signals();

/// `mkostemp` and `mkdtemp`, with no moment at which the result exists and is not noted.
int make_leftover_file(std::string& pattern);
bool make_leftover_folder(std::string& pattern);
/// With all that it holds.
void remove_leftover_folder(const std::string& path);

/// A file, or a folder that goes only if it is empty by then. The last noted goes first.
void note_leftover(const std::string& path);
void forget_leftover(const std::string& path);

/// A helper in a process group of its own, which Ctrl-C does not reach. `start` sets `leader`
/// and returns 0, or an `errno`, which is passed on. No signal comes between it and the note.
int start_leftover_group(const pid_t& leader, const std::function<int()>& start);
void forget_leftover_group(pid_t leader);

/// Ends the program as SIGPIPE does, even if its caller had that ignored. Returns in a library.
void end_for_closed_pipe();

}  // namespace gputally
