#pragma once

#include <string>
#include <vector>

#include "analysis/cluster/selection.hpp"
#include "ingest/samples/read_samples.hpp"
#include "settings/settings.hpp"

namespace gputally {

/// A server's samples between `--since` and `--until` or, where those are not given, for the period
/// that the jobs cover. With `nodes`, those of other nodes may be left out.
SampleInput prometheus_input(const std::string& url, const Settings& settings,
                             const JobTable& table, const JobFilter& filter,
                             std::vector<std::string> nodes = {});

}  // namespace gputally
