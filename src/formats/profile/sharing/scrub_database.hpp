#pragma once

#include <set>
#include <string>

namespace gputally::profile {

/// Takes the environment, users, hosts, other processes, the program's output and the folders of
/// paths out of a database of Nsight Systems, nvprof or rocprof, and out of its free pages. It
/// works in place, so give it a private copy. Returns the names that it had to keep, as
/// `Redactor::spared` does. Throws `InputError`.
std::set<std::string> scrub_database(const std::string& path);

}  // namespace gputally::profile
