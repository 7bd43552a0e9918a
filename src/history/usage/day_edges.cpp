#include "history/usage/day_edges.hpp"

#include <algorithm>

#include "history/stored_jobs.hpp"
#include "history/usage/day.hpp"

namespace gputally::history {

samples::JobEdges& DayEdges::stored_on(std::int64_t day) {
  auto jobs = by_day_.find(day);
  if (jobs == by_day_.end()) {
    StoredJobs stored(database_);
    const double begin_s = static_cast<double>(day) * kDay;
    stored.add_during({.begin_s = begin_s, .end_s = begin_s + kDay});
    jobs = by_day_.try_emplace(day, stored.table()).first;
  }
  return jobs->second.edges;
}

samples::Edges DayEdges::of_node(const std::string& node, std::int64_t day) {
  samples::Edges edges;
  for (const samples::JobEdges* jobs : {&stored_on(day), &beside_}) {
    const auto* found = node.empty() ? jobs->node_of_file("") : jobs->find_node(node);
    if (found == nullptr) continue;
    edges.insert(edges.end(), std::ranges::lower_bound(found->edges, day * kDayMs),
                 std::ranges::lower_bound(found->edges, (day + 1) * kDayMs));
  }
  return edges;
}

samples::Edges DayEdges::of_owner(const Owner& owner, std::int64_t day) {
  samples::Edges edges;
  for (samples::JobEdges* jobs : {&stored_on(day), &beside_}) {
    const samples::Edges found = jobs->edges_of_job(owner.job.empty() ? owner.pod : owner.job);
    edges.insert(edges.end(), found.begin(), found.end());
  }
  return edges;
}

}  // namespace gputally::history
