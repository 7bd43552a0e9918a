#pragma once

#include <optional>
#include <vector>

#include "ingest/samples/read_samples.hpp"
#include "store/database.hpp"

namespace gputally {

/// The telemetry of a store that has some, and whatever the inputs would add to it if they were
/// imported. `site` is the request's, and takes the store's thresholds.
std::optional<Telemetry> stored_telemetry(store::Database& database,
                                          const std::vector<SampleInput>& inputs,
                                          const SampleRequest& request, Site& site,
                                          JobTable& table);

}  // namespace gputally
