#include "analysis/cluster/telemetry/node_holds.hpp"

#include <algorithm>

#include "analysis/cluster/by_symbol.hpp"
#include "analysis/cluster/periods.hpp"
#include "model/host_list.hpp"

namespace gputally {
namespace {

struct HostList {
  bool is_read = false;
  double hosts = 0;
  std::vector<Symbol> wanted;
};

HostList read_hosts(std::string_view text, const Symbols& nodes) {
  HostList list{.is_read = true};
  for_each_host(text, [&](std::string_view host) {
    ++list.hosts;
    if (const Symbol node = nodes.find(host); node != kNoSymbol) list.wanted.push_back(node);
  });
  return list;
}

/// The holds that have some length, in the order of their starts or of their ends.
class HoldQueue {
 public:
  HoldQueue(std::span<const Hold> holds, double Period::* edge) : edge_(edge) {
    for (const Hold& hold : holds) {
      if (hold.period.length_s() > 0) holds_.push_back(&hold);
    }
    std::ranges::stable_sort(holds_, {}, [&](const Hold* hold) { return hold->period.*edge_; });
  }

  [[nodiscard]] Maybe<> next_s() const {
    return next_ < holds_.size() ? holds_[next_]->period.*edge_ : Maybe<>{};
  }
  std::span<const Hold* const> take(double until_s) {
    const std::size_t first = next_;
    while (next_s() <= until_s) ++next_;
    return std::span(holds_).subspan(first, next_ - first);
  }

 private:
  double Period::* edge_;
  std::vector<const Hold*> holds_;
  std::size_t next_ = 0;
};

}  // namespace

std::vector<std::vector<Hold>> holds_by_node(const JobTable& table, const Symbols& nodes,
                                             Holders holders) {
  std::vector<std::vector<Hold>> holds(nodes.size());
  BySymbol<HostList> lists;
  for (const Job& job : table.jobs) {
    if (!job.start_s || !(job.run_s > 0.0)) continue;
    if (holders == Holders::kGpuJobs && !job.uses_gpus()) continue;
    HostList& list = lists[job.nodes];
    if (!list.is_read) list = read_hosts(table.symbols[job.nodes], nodes);
    for (const Symbol node : list.wanted) {
      holds[node].push_back({.job = &job,
                             .period = between(job.start_s, job.start_s + job.run_s),
                             .share = 1 / list.hosts});
    }
  }
  return holds;
}

void sweep_holds(std::span<const Hold> holds, const std::function<void(const HoldStep&)>& visit) {
  HoldQueue begins(holds, &Period::begin_s);
  HoldQueue ends(holds, &Period::end_s);
  const Period all = between({}, {});
  for (double now_s = all.begin_s; now_s < all.end_s;) {
    HoldStep step{.ended = ends.take(now_s), .begun = begins.take(now_s)};
    step.period = between(now_s, least(begins.next_s(), ends.next_s()));
    visit(step);
    now_s = step.period.end_s;
  }
}

}  // namespace gputally
