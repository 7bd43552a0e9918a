#include "analysis/cluster/telemetry/breakdown.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "analysis/cluster/by_symbol.hpp"
#include "analysis/cluster/telemetry/claims.hpp"
#include "analysis/cluster/telemetry/remainder.hpp"
#include "model/gpu_prices.hpp"
#include "model/host_list.hpp"

namespace gputally {
namespace {

constexpr double kRoundingSeconds = 0.01;

/// For hours on GPUs of any model.
Maybe<> flat_price(const Site& site) {
  return site.price_per_gpu_hour_by_model.empty() ? site.price_per_gpu_hour : Maybe<>{};
}

Maybe<> unallocated_cost(const Site& site, const Ledger& ledger) {
  if (flat_price(site) || ledger.by_model.empty() || !ledger.unallocated_gpu_s) {
    return flat_price(site) * ledger.unallocated_gpu_s / kHour;
  }
  Maybe<> cost = 0.0;
  for (const Ledger::Model& model : ledger.by_model) {
    cost =
        cost + (price_of_model(site, model.name) * (model.capacity_gpu_s - model.allocated_gpu_s));
  }
  return cost / kHour;
}

TimeSplit unobserved(double gpu_s) {
  TimeSplit split;
  split.add(Part::kUnobserved, gpu_s);
  return split;
}

void add_to(Holding& holding, const Holding& more) {
  holding.use.add(more.use);
  holding.shared_gpu_s += more.shared_gpu_s;
}

bool is_more_idle(const Holding& a, const Holding& b) {
  return std::tuple(b.use.split.idle_s(), b.use.split.total_s(), std::string_view(a.name)) <
         std::tuple(a.use.split.idle_s(), a.use.split.total_s(), std::string_view(b.name));
}

/// Ranks the rows, and gathers `rest`, the nameless ones and any past `most` in a last one.
std::vector<Holding> ranked(std::vector<Holding> rows, PricedSplit rest,
                            std::size_t most = std::numeric_limits<std::size_t>::max()) {
  std::ranges::stable_sort(rows, is_more_idle);
  std::vector<Holding> kept;
  for (Holding& row : rows) {
    if (row.name.empty() || kept.size() == most) {
      rest.add(row.use);
    } else if (row.use.split.total_s() + row.shared_gpu_s > 0) {
      kept.push_back(std::move(row));
    }
  }
  if (rest.split.total_s() > kRoundingSeconds) kept.push_back({.use = rest});
  return kept;
}

std::vector<Holding> named(BySymbol<Holding>& groups, const ClusterContext& context,
                           Names::Kind kind) {
  std::vector<Holding> rows;
  for (auto& [symbol, holding] : groups) {
    holding.name = context.names.show(kind, context.table().symbols[symbol]);
    rows.push_back(std::move(holding));
  }
  return rows;
}

/// Samples say on which node they were taken. All else is spread evenly over a job's nodes.
class Nodes {
 public:
  void add(const Job& job, double gpu_s, const JobUse* use, Maybe<> price) {
    Spread& spread = host_lists_[job.nodes];
    spread.allocated_gpu_s += gpu_s;
    if (use == nullptr) return;
    for (const GpuUse& gpu : use->gpus) nodes_[gpu.device->node].observed.add(gpu.split, price);
    if (use->basis != Basis::kModelled) return;
    TimeSplit modelled = use->split;
    modelled.add(Part::kUnobserved, -modelled.seconds(Part::kUnobserved));
    spread.observed.add(modelled, price);
  }
  void add(const NodeUse& node, Maybe<> price) {
    nodes_[std::string(node.name)].observed.add(node.shared, price);
  }

  /// `unobserved_gpu_s` goes to the nodes by what each lacks, as far as they lack any.
  std::vector<Holding> finish(const ClusterContext& context, double unobserved_gpu_s) && {
    for (auto& [hosts, spread] : host_lists_) spread_over(context.table().symbols[hosts], spread);
    double lacking_gpu_s = 0;
    for (const auto& [name, node] : nodes_) lacking_gpu_s += node.lacking_gpu_s();
    const double share = *least(1.0, Maybe<>(unobserved_gpu_s) / lacking_gpu_s);
    std::vector<Holding> rows;
    for (auto& [name, node] : nodes_) {
      node.observed.add(unobserved(node.lacking_gpu_s() * share), {});
      rows.push_back({.name = context.names.show(Names::Kind::kNode, name), .use = node.observed});
    }
    const double rest_gpu_s = unobserved_gpu_s - lacking_gpu_s;
    return ranked(std::move(rows),
                  {.split = unobserved(rest_gpu_s < kRoundingSeconds ? 0 : rest_gpu_s)});
  }

 private:
  struct Spread {
    double allocated_gpu_s = 0;
    PricedSplit observed;

    [[nodiscard]] double lacking_gpu_s() const {
      return remainder_s(allocated_gpu_s, observed.split.total_s());
    }
  };

  void spread_over(std::string_view host_list, Spread spread) {
    std::vector<std::string> hosts;
    for_each_host(host_list, [&](std::string_view host) { hosts.emplace_back(host); });
    if (hosts.empty()) hosts.emplace_back();
    const double share = 1 / static_cast<double>(hosts.size());
    spread.observed.split.scale_time(share);
    for (double& cost : spread.observed.costs) cost *= share;
    for (const std::string& host : hosts) {
      Spread& node = nodes_[host];
      node.allocated_gpu_s += spread.allocated_gpu_s * share;
      node.observed.add(spread.observed);
    }
  }

  BySymbol<Spread> host_lists_;
  std::map<std::string, Spread> nodes_;
};

/// Takes the selected attempts one by one, in the table's order.
class Tallies {
 public:
  Tallies(const ClusterContext& context, const Join& join)
      : context_(context), join_(join), use_(join.jobs.begin()), sharer_(join.sharers.begin()) {}

  void add(const Job& job, Maybe<> price) {
    const JobUse* use = use_ != join_.jobs.end() && use_->job == &job ? &*use_++ : nullptr;
    const bool shares = sharer_ != join_.sharers.end() && sharer_->job == &job;
    const double gpu_s = allocated_gpu_s(job, join_.periods);
    Holding holding{.shared_gpu_s = shares ? sharer_++->gpu_s : 0, .job = &job};
    TimeSplit own = use != nullptr ? use->split : unobserved(gpu_s);
    own.gpu_s[static_cast<std::size_t>(Part::kUnobserved)] =
        remainder_s(own.total_s(), own.observed_s() + holding.shared_gpu_s);
    holding.use.add(own, price);
    shared_time_.add(unobserved(holding.shared_gpu_s), price);

    result_.total.add(holding.use);
    result_.by_outcome[static_cast<std::size_t>(outcome_of(job.state))].add(holding.use);
    add_to(accounts_[job.account], holding);
    add_to(users_[job.user], holding);
    add_to(partitions_[job.partition], holding);
    if (context_.table().is_from_labels) add_to(workloads_[workload_of(job)], holding);
    nodes_.add(job, gpu_s, use, price);
    if (use == nullptr) {
      unlisted_.add(holding.use);
      return;
    }
    result_.gpu_s_by_basis.at(static_cast<std::size_t>(use->basis)) += own.observed_s();
    holding.name = context_.names.show(Names::Kind::kJobId, context_.table().id_of(job));
    result_.by_job.push_back(std::move(holding));
  }

  Breakdown finish(const Ledger& ledger) && {
    const PricedSplit no_ones = add_what_is_no_ones(ledger);
    result_.unallocated_cost = unallocated_cost(context_.site, ledger);
    result_.by_account = ranked(named(accounts_, context_, Names::Kind::kAccount), no_ones);
    result_.by_user = ranked(named(users_, context_, Names::Kind::kUser), no_ones);
    result_.by_partition = ranked(named(partitions_, context_, Names::Kind::kPartition), no_ones);
    for (auto& [name, holding] : workloads_) {
      holding.name = name;
      result_.by_workload.push_back(std::move(holding));
    }
    result_.by_workload = ranked(std::move(result_.by_workload), no_ones);
    result_.by_node =
        std::move(nodes_).finish(context_, result_.total.split.seconds(Part::kUnobserved));
    unlisted_.add(no_ones);
    result_.by_job = ranked(std::move(result_.by_job), unlisted_, Breakdown::kMostJobs);
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string workload_of(const Job& job) const {
    const Symbols& symbols = context_.table().symbols;
    if (job.name == kNoSymbol) return "";
    const std::string account = context_.names.show(Names::Kind::kAccount, symbols[job.account]);
    return account + (account.empty() ? "" : "/") +
           context_.names.show(Names::Kind::kJobName, symbols[job.name]);
  }

  PricedSplit add_what_is_no_ones(const Ledger& ledger) {
    const Maybe<> sharers_price =
        shared_time_.cost(Part::kUnobserved) * kHour / shared_time_.split.total_s();
    const Maybe<> price = flat_price(context_.site).or_else(sharers_price);
    for (const NodeUse& node : join_.nodes) {
      result_.shared.add(node.shared, price);
      result_.unheld.add(node.unheld);
      nodes_.add(node, price);
    }
    PricedSplit no_ones = result_.shared;
    const Maybe<> rest_gpu_s =
        ledger.unobserved_gpu_s - result_.total.split.seconds(Part::kUnobserved);
    if (rest_gpu_s > kRoundingSeconds)
      no_ones.add(unobserved(*rest_gpu_s), flat_price(context_.site));
    result_.total.add(no_ones);
    return no_ones;
  }

  const ClusterContext& context_;
  const Join& join_;
  std::vector<JobUse>::const_iterator use_;
  std::vector<Sharer>::const_iterator sharer_;
  BySymbol<Holding> accounts_;
  BySymbol<Holding> users_;
  BySymbol<Holding> partitions_;
  std::map<std::string, Holding> workloads_;
  Nodes nodes_;
  PricedSplit shared_time_;
  PricedSplit unlisted_;
  Breakdown result_;
};

}  // namespace

Maybe<> price_of_job(const Job& job, const Site& site, const ModelAttribution& attribution) {
  if (site.price_per_gpu_hour_by_model.empty()) return site.price_per_gpu_hour;
  Maybe<> price = 0.0;
  attribution.for_each_part(job, [&](const ModelPart& part) {
    price = price + (price_of_model(site, attribution.models()[part.model]) * part.share);
  });
  return price;
}

void PricedSplit::add(const TimeSplit& more, Maybe<> price_per_gpu_hour) {
  split.add(more);
  const double price = price_per_gpu_hour.value_or(std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < kPartCount; ++i) {
    if (more.gpu_s[i] > 0) costs[i] += price * more.gpu_s[i] / kHour;
  }
}

void PricedSplit::add(const PricedSplit& more) {
  split.add(more.split);
  for (std::size_t i = 0; i < kPartCount; ++i) costs[i] += more.costs[i];
}

Maybe<> PricedSplit::idle_cost() const {
  double sum = 0;
  for (std::size_t i = 0; i < kPartCount; ++i) {
    if (is_idle(static_cast<Part>(i))) sum += costs[i];
  }
  return sum;
}

Breakdown break_down(const ClusterContext& context, const Join& join, const Ledger& ledger,
                     const ModelAttribution& attribution) {
  Tallies tallies(context, join);
  for (const GpuAttempt& attempt : context.selection.gpu_attempts) {
    if (attempt.job->started) {
      tallies.add(*attempt.job, price_of_job(*attempt.job, context.site, attribution));
    }
  }
  return std::move(tallies).finish(ledger);
}

}  // namespace gputally
