#pragma once

#include <string>

#include "app/query/result_writer.hpp"
#include "app/report/load_cluster.hpp"

namespace gputally {

struct QueryRequest {
  std::string sql;
  ClusterRequest cluster;
  query::Format format = query::Format::kTable;
};

/// `gputally query`.
void run_query(const QueryRequest& request);

/// `gputally query --views`.
void list_views(query::Format format);

}  // namespace gputally
