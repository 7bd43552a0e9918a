#pragma once

#include <string_view>

#include "formats/samples/sample_reader.hpp"

namespace gputally {

/// What `run --record` and `watch --record` write.
extern const SampleFormat kRecordings;

/// The id of the notice by which a reader says that its devices were simulated.
inline constexpr std::string_view kSimulatedDevicesNotice = "simulated-devices";

}  // namespace gputally
