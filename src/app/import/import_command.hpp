#pragma once

#include <string>

#include "app/common/output.hpp"
#include "app/report/load_cluster.hpp"
#include "history/store_file.hpp"

namespace gputally {

struct ImportRequest {
  /// Its times only say what to fetch from a server, and nothing is filtered.
  ClusterRequest cluster;
  double patience_s = history::kUsualPatienceSeconds;
  /// Whether its records correct the stored attempts.
  bool replaces = false;
  OutputRequest output;
};

/// `gputally import`.
void run_import(const ImportRequest& request);

/// The store that a flag names or else the settings do. Throws `UsageError` if neither does.
std::string store_to_use(const std::string& flag, const Settings& settings);

}  // namespace gputally
