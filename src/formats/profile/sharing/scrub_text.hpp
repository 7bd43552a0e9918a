#pragma once

#include "formats/io/input.hpp"
#include "formats/profile/sharing/packed_output.hpp"
#include "formats/profile/sharing/redactor.hpp"

namespace gputally::profile {

/// Shows `redactor` every line of a profiler's log or table.
void learn_from_text(Input input, Redactor& redactor);

/// Copies it redacted, without the program's arguments and the lines that set variables.
void scrub_text(Input input, const Redactor& redactor, PackedOutput& output);

}  // namespace gputally::profile
