#pragma once

#include "formats/io/input.hpp"
#include "formats/profile/sharing/packed_output.hpp"
#include "formats/profile/sharing/redactor.hpp"

namespace gputally::profile {

/// Shows `redactor` every text of a JSON trace.
void learn_from_json(Input input, Redactor& redactor);

/// Copies a JSON trace without the members that describe its surroundings, and with every text
/// redacted. Of what stands beside a Chrome trace's events, only known members are kept. Quotes and
/// numbers come out as valid JSON, but a trace that is cut short stays so.
void scrub_json(Input input, const Redactor& redactor, PackedOutput& output);

}  // namespace gputally::profile
