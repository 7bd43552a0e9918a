#include "analysis/cluster/samples/job_edges.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/cluster/by_symbol.hpp"
#include "base/text.hpp"
#include "model/host_list.hpp"
#include "model/node_limit.hpp"

namespace gputally::samples {
namespace {

bool has_edges(const Job& job) { return job.uses_gpus() && job.start_s; }

void add_edges(const Job& job, Edges& edges) {
  edges.push_back(to_ms(*job.start_s));
  if (job.run_s) edges.push_back(to_ms(*job.start_s + *job.run_s));
}

void put_in_order(Edges& edges) {
  std::ranges::sort(edges);
  edges.erase(std::ranges::unique(edges).begin(), edges.end());
}

void note_model(JobEdges::Node& node, std::string_view model) {
  if (model.empty() || contains(model, "=") || node.model == model) return;
  node.has_several_models |= !node.model.empty();
  node.model = node.has_several_models ? "" : model;
}

}  // namespace

std::string without_port(std::string_view name) {
  const std::size_t colon = name.find(':');
  return lower(colon != std::string_view::npos && parse_digits(name.substr(colon + 1))
                   ? name.substr(0, colon)
                   : name);
}

std::string without_domain(const std::string& name) {
  const std::string first = name.substr(0, name.find('.'));
  return parse_digits(first) ? name : first;
}

std::int64_t to_ms(double seconds) { return std::llround(seconds * 1000); }

JobEdges::JobEdges(const JobTable& table, const Site& site) : table_(&table) {
  add_jobs();
  for (const GpuPool& pool : site.pools) {
    for (const std::string& name : pool.nodes) {
      Node& node = node_named(name);
      if (!pool.model.empty()) node.model = pool.model;
    }
  }
  index_nodes();
}

JobEdges::JobEdges(Extract extract) : id_edges_(std::move(extract.id_edges)) {
  for (Node& node : extract.nodes) {
    std::string key = lower(node.name);
    nodes_.emplace(std::move(key), std::move(node));
  }
  index_nodes();
}

JobEdges::Extract JobEdges::extract() {
  index_ids();
  Extract extract{.id_edges = id_edges_};
  for (const auto& [name, node] : nodes_) extract.nodes.push_back(node);
  return extract;
}

void JobEdges::index_nodes() {
  for (auto& [name, node] : nodes_) {
    put_in_order(node.edges);
    const auto [entry, is_new] = by_short_name_.emplace(without_domain(name), &node);
    if (!is_new) entry->second = nullptr;
  }
}

JobEdges::Node& JobEdges::node_named(std::string_view name) {
  Node& node = nodes_[lower(name)];
  if (node.name.empty()) node.name = name;
  return node;
}

void JobEdges::add_jobs() {
  BySymbol<std::vector<Node*>> nodes_of_list;
  for (const Job& job : table_->jobs) {
    if (!has_edges(job) || job.nodes == kNoSymbol) continue;
    std::vector<Node*>& nodes = nodes_of_list[job.nodes];
    if (nodes.empty()) {
      for_each_host(table_->symbols[job.nodes],
                    [&](std::string_view name) { nodes.push_back(&node_named(name)); });
      check_nodes_in_jobs(nodes_.size());
    }
    for (Node* node : nodes) {
      add_edges(job, node->edges);
      note_model(*node, table_->symbols[job.gpu_models]);
    }
  }
}

const JobEdges::Node* JobEdges::find_node(std::string_view name) const {
  const std::string key = without_port(name);
  if (const auto exact = nodes_.find(key); exact != nodes_.end()) return &exact->second;
  const auto near = by_short_name_.find(without_domain(key));
  return near == by_short_name_.end() ? nullptr : near->second;
}

const JobEdges::Node* JobEdges::node_of_file(std::string_view path) const {
  const auto parts = split(path, '/');
  for (std::size_t up = 1; up <= std::min<std::size_t>(2, parts.size()); ++up) {
    // Every run of words, the longest first, since a node's own name may have hyphens.
    const std::string part = lower(parts[parts.size() - up]);
    const auto is_break = [&](std::size_t at) {
      return at >= part.size() || !is_alphanumeric(part[at]);
    };
    for (std::size_t length = part.size(); length > 0; --length) {
      for (std::size_t at = 0; at + length <= part.size(); ++at) {
        if ((at > 0 && !is_break(at - 1)) || !is_break(at + length)) continue;
        const auto found = by_short_name_.find(part.substr(at, length));
        if (found != by_short_name_.end()) return found->second;
      }
    }
  }
  return nodes_.size() == 1 ? &nodes_.begin()->second : nullptr;
}

void JobEdges::index_ids() {
  const JobTable* table = std::exchange(table_, nullptr);
  if (table == nullptr) return;
  Edges edges;
  for (const Job& job : table->jobs) {
    if (!has_edges(job)) continue;
    edges.clear();
    add_edges(job, edges);
    const auto add_as = [&](std::uint64_t hash) {
      for (const std::int64_t edge_ms : edges) id_edges_.emplace_back(hash, edge_ms);
    };
    const std::string raw_id = std::to_string(job.raw_id);
    add_as(hash_text(table->id_of(job)));
    if (job.raw_id != 0 && raw_id != table->id_of(job)) add_as(hash_text(raw_id));
  }
  std::ranges::sort(id_edges_);
}

Edges JobEdges::edges_of_job(std::string_view id) {
  index_ids();
  // A chance match of hashes would only add an edge, which changes no result.
  Edges edges;
  for (const IdEdge& edge : std::ranges::equal_range(id_edges_, hash_text(id), {}, &IdEdge::first))
    edges.push_back(edge.second);
  put_in_order(edges);
  return edges;
}

}  // namespace gputally::samples
