#pragma once

#include "base/maybe.hpp"
#include "model/telemetry.hpp"

/// How much memory and power a sampled GPU has.
namespace gputally {

/// As reported, or else used plus free.
Maybe<> sampled_memory_mib_of(const Device& gpu);
/// The same, or else from the model's data sheet.
Maybe<> memory_mib_of(const Device& gpu);
/// As reported, or else from the model's data sheet.
Maybe<> power_limit_w_of(const Device& gpu);

}  // namespace gputally
