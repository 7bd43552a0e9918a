#include "app/slurm/ask_site.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "analysis/cluster/periods.hpp"
#include "base/text.hpp"
#include "formats/jobs/tres.hpp"
#include "launch/slurm/commands.hpp"
#include "model/gpu_models.hpp"
#include "model/host_list.hpp"

namespace gputally {
namespace {

using launch::slurm::Record;

/// Less than all, since a node may keep some cores for its system.
constexpr double kCpuShareOfWholeNodes = 0.75;

struct SlurmNode {
  Maybe<> cpus;
  Maybe<> memory_mib;
  /// Each MIG profile is a model, and its card is not listed. Shards are no GPUs.
  std::map<std::string, double> gpus_by_model;
};

/// By name, so one that is in several partitions stands once.
using SlurmNodes = std::map<std::string, SlurmNode, std::less<>>;

Maybe<> number_in_cell(std::string_view cell) {
  const auto number = parse_digits(cell);
  return number ? static_cast<double>(*number) : Maybe<>{};
}

SlurmNodes ask_nodes(const SiteQuestion& question) {
  std::vector<std::string> words{"sinfo", "--all", "--Node", "--noheader", "--format=%N|%c|%m|%G"};
  if (!question.is_local) words.push_back("--clusters=" + question.cluster);
  SlurmNodes nodes;
  for (Record& line : launch::slurm::records_in(launch::slurm::ask(words), '|',
                                                {"name", "cpus", "memory", "gres"})) {
    SlurmNode node{.cpus = number_in_cell(line["cpus"]),
                   .memory_mib = number_in_cell(line["memory"])};
    if (Resources gres; gres.add_gres(line["gres"], 1.0, true) && gres.gpus().gpus > 0.0) {
      for (const ModelShare& share : split_by_model(gres.gpus().models, *gres.gpus().gpus))
        node.gpus_by_model[std::string(share.model)] += share.gpus;
    }
    for_each_host(line["name"], [&](std::string_view name) { nodes[std::string(name)] = node; });
  }
  if (!nodes.empty()) return nodes;
  throw launch::slurm::CommandError("sinfo printed none, as it does with PrivateData=nodes", "");
}

std::vector<Record> ask_records(const SiteQuestion& question, const char* kind,
                                const std::vector<std::string>& fields) {
  return launch::slurm::show({kind, "Clusters=" + question.cluster,
                              "Start=" + launch::slurm::time_argument(question.window.begin_s),
                              "End=" + launch::slurm::time_argument(question.window.end_s + 1)},
                             fields);
}

/// One that still lasts ends with the window.
Period period_of(Record& record, Period window) {
  const Maybe<> end_s = number_in_cell(record["End"]);
  return {.begin_s = number_in_cell(record["Start"]).value_or(window.end_s),
          .end_s = end_s > 0.0 ? std::min(*end_s, window.end_s) : window.end_s};
}

SlurmNodes nodes_among(const SlurmNodes& nodes, std::string_view host_list) {
  SlurmNodes listed;
  for_each_host(host_list, [&](std::string_view name) {
    if (const auto found = nodes.find(name); found != nodes.end()) listed.insert(*found);
  });
  return listed;
}

std::vector<GpuPool> pools_of(const SlurmNodes& nodes) {
  std::map<std::tuple<std::string, double, double, double>, GpuPool> by_kind;
  for (const auto& [name, node] : nodes) {
    // With two models on a node, neither has its CPUs to itself.
    const bool is_plain = node.gpus_by_model.size() == 1;
    const Maybe<> cpus = is_plain ? node.cpus : Maybe<>{};
    const Maybe<> memory_mib = is_plain && node.memory_mib > 1.0 ? node.memory_mib : Maybe<>{};
    for (const auto& [model, gpus] : node.gpus_by_model) {
      GpuPool& pool = by_kind[{model, gpus, cpus.value_or(0), memory_mib.value_or(0)}];
      pool.gpus += gpus;
      pool.model = model;
      pool.nodes.push_back(name);
      pool.cpus_per_node = cpus;
      pool.memory_mib_per_node = memory_mib;
    }
  }
  std::vector<GpuPool> pools;
  pools.reserve(by_kind.size());
  for (auto& [kind, pool] : by_kind) pools.push_back(std::move(pool));
  return pools;
}

/// Slurm remembers only the cluster's total, so where that differs from what the same nodes have
/// today, the total stands, and its models are unknown.
void add_pools(SlurmSite& site, const SlurmNodes& nodes, Maybe<> total_gpus, Period period) {
  if (period.length_s() <= 0) return;
  std::vector<GpuPool> pools = pools_of(nodes);
  double gpus = 0;
  for (const GpuPool& pool : pools) gpus += pool.gpus;
  if (total_gpus < gpus) {
    pools.clear();
    gpus = 0;
  }
  if (total_gpus > gpus || pools.empty()) pools.push_back({.gpus = total_gpus.value_or(0) - gpus});
  for (GpuPool& pool : pools) {
    pool.from_s = period.begin_s;
    pool.until_s = period.end_s;
    site.add(std::move(pool));
  }
}

/// Each change to the cluster's nodes or resources is an event that lasts until the next.
void add_eras(SlurmSite& site, const SlurmNodes& nodes, std::vector<Record> events, Period window,
              std::vector<Notice>& notices) {
  std::erase_if(events, [](Record& event) { return event["ClusterNodes"].empty(); });
  std::ranges::stable_sort(events, {}, [](const Record& event) {
    return number_in_cell(event.at("Start")).value_or(0);
  });
  bool was_tracked = false;
  bool was_untracked = false;
  for (std::size_t i = 0; i < events.size(); ++i) {
    Period era = window;
    if (i > 0) era.begin_s = period_of(events[i], window).begin_s;
    if (i + 1 < events.size()) era.end_s = period_of(events[i + 1], window).begin_s;
    // Typed entries alone may be of only some models.
    const std::string& tres = events[i]["TRES"];
    const Maybe<> total =
        contains(tres, "gres/gpu=") ? parse_tres(tres).value.gpus().gpus : Maybe<>{};
    const SlurmNodes members = nodes_among(nodes, events[i]["ClusterNodes"]);
    add_pools(site, members, total, common_part(era, window));
    was_tracked |= total > 0.0;
    was_untracked |= !contains(tres, "gres/gpu") && !pools_of(members).empty();
  }
  if (events.empty()) add_pools(site, nodes, {}, window);
  if (!was_tracked || !was_untracked) return;
  notices.push_back(
      {.id = "gpus-tracked-in-part",
       .level = Notice::Level::kWarning,
       .text = "For some of this time Slurm did not account for GPUs. Its jobs then "
               "seem to have had none, and the GPUs to have been free.",
       .remedy = "Give --since the first event that has gres/gpu:",
       .command = "sacctmgr show event Event=Cluster All_Time format=Start,TRES%200"});
}

void add_outage(SlurmSite& site, const SlurmNodes& nodes, Period period) {
  Outage outage{.from_s = period.begin_s, .until_s = period.end_s};
  for (const auto& [name, node] : nodes) {
    if (!node.gpus_by_model.empty()) outage.nodes.push_back(name);
  }
  if (!outage.nodes.empty() && period.length_s() > 0) site.outages.push_back(std::move(outage));
}

void add_reservation(SlurmSite& site, const SlurmNodes& nodes, Record& record, Period window) {
  const SlurmNodes reserved = nodes_among(nodes, record["NodeNames"]);
  double cpus = 0;
  for (const auto& [name, node] : reserved) cpus += node.cpus.value_or(0);
  // One of a few cores leaves the GPUs to everybody.
  if (parse_tres(record["TRES"]).value.cpus() < cpus * kCpuShareOfWholeNodes) return;
  add_outage(site, reserved, period_of(record, window));
}

}  // namespace

SlurmSite ask_site(const SiteQuestion& question, std::vector<Notice>& notices) {
  const auto try_asking = [&](const char* id, const char* text, const auto& work) {
    try {
      work();
      return true;
    } catch (const launch::slurm::CommandError& error) {
      notices.push_back(
          {.id = id, .level = Notice::Level::kWarning, .text = text, .example = error.what()});
      return false;
    }
  };
  SlurmSite site{.cluster = question.cluster};
  SlurmNodes nodes;
  if (!try_asking("slurm-nodes-unknown", "sinfo did not list the nodes, so it gave no capacity.",
                  [&] { nodes = ask_nodes(question); }))
    return site;

  std::vector<Record> events;
  std::vector<Record> reservations;
  const bool has_answered =
      try_asking("slurm-events-unknown", "sacctmgr did not list the events and reservations.", [&] {
        if (question.tells_events) {
          events =
              ask_records(question, "event", {"Start", "End", "NodeName", "ClusterNodes", "TRES"});
        }
        if (question.tells_reservations) {
          reservations =
              ask_records(question, "reservation", {"Start", "End", "NodeNames", "TRES"});
        }
      });
  add_eras(site, nodes, events, question.window, notices);
  if (!has_answered || events.empty() || !question.tells_reservations) return site;
  site.with_events.add(common_part(question.window, between(question.kept_since_s, {})));
  for (Record& event : events)
    add_outage(site, nodes_among(nodes, event["NodeName"]), period_of(event, question.window));
  for (Record& record : reservations) add_reservation(site, nodes, record, question.window);
  return site;
}

}  // namespace gputally
