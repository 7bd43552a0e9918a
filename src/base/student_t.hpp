#pragma once

#include <cstddef>

namespace gputally {

/// The standard errors that an interval of this confidence reaches either way. `freedom` is at
/// least 1. Boost.Math's would add about 160 kB to every program.
double student_t(double confidence, std::size_t freedom);

}  // namespace gputally
