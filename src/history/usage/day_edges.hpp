#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "analysis/cluster/samples/job_edges.hpp"
#include "model/telemetry.hpp"
#include "store/database.hpp"

namespace gputally::history {

/// When the jobs that are known at an import began and ended. Sums that end there need never be
/// apportioned.
class DayEdges {
 public:
  /// `beside` knows any jobs that the store does not hold.
  DayEdges(store::Database& database, samples::JobEdges& beside)
      : database_(database), beside_(beside) {}

  /// Each gives at least those within the day, in any order. The node may be empty.
  samples::Edges of_node(const std::string& node, std::int64_t day);
  samples::Edges of_owner(const Owner& owner, std::int64_t day);

 private:
  struct Jobs {
    explicit Jobs(JobTable jobs) : table(std::move(jobs)), edges(table, {}) {}

    JobTable table;
    samples::JobEdges edges;
  };

  samples::JobEdges& stored_on(std::int64_t day);

  store::Database& database_;
  samples::JobEdges& beside_;
  std::map<std::int64_t, Jobs> by_day_;
};

}  // namespace gputally::history
