#pragma once

#include <string>

#include "settings/settings.hpp"

namespace gputally {

/// Sets what a gputally.toml sets, and leaves the rest. The dates of pools and outages are left as
/// wall-clock seconds, because a later file or a flag may still name the zone.
void apply_settings_file(const std::string& path, Settings& settings);

}  // namespace gputally
