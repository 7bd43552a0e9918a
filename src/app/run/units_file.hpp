#pragma once

#include <string>

namespace gputally::run {

/// The number on the last line of a file in which a job keeps its count of work. Throws `Error` if
/// there is none, or if the file is left over from before `since_unix_s`.
double read_units(const std::string& path, double since_unix_s);

}  // namespace gputally::run
