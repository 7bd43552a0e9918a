#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/common/output.hpp"
#include "app/report/load_cluster.hpp"

namespace gputally {

struct JobRequest {
  std::string id;
  /// Empty for any.
  std::string cluster;
  /// Its files, its server, its price and how to read.
  ClusterRequest inputs;
  /// Each takes the place of the settings'.
  std::string store;
  std::vector<std::string> recordings;
  /// If unset, sacct is asked where it is installed, unless an export or a store is named.
  std::optional<bool> asks_sacct;
  int earlier_runs = 20;
  bool is_short = false;
  OutputRequest output;
};

/// `gputally job`.
void run_job_review(const JobRequest& request);

}  // namespace gputally
