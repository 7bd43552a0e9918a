#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/symbols.hpp"
#include "model/job_table.hpp"

namespace gputally::samples {

/// Rising times at which a stretch must end.
using Edges = std::vector<std::int64_t>;

std::int64_t to_ms(double seconds);

/// Also in lower case.
std::string without_port(std::string_view name);
/// An address has no domain to drop.
std::string without_domain(const std::string& name);

/// What the jobs, which are read first, tell about the nodes and job ids that samples name.
class JobEdges {
 public:
  struct Node {
    /// As the job table or the settings spell it.
    std::string name;
    /// Of its GPUs, if the settings or its jobs agree on one.
    std::string model;
    bool has_several_models = false;
    Edges edges;
  };

  /// The hash of a GPU job's id or raw id, and one of its edges.
  using IdEdge = std::pair<std::uint64_t, std::int64_t>;

  /// All that it knows, for a process that has no jobs.
  struct Extract {
    std::vector<Node> nodes;
    std::vector<IdEdge> id_edges;
  };

  JobEdges(const JobTable& table, const Site& site);
  explicit JobEdges(Extract extract);
  [[nodiscard]] Extract extract();

  /// Ignores letter case, a port and, failing a better match, a domain. Null if there is none such.
  [[nodiscard]] const Node* find_node(std::string_view name) const;
  /// The node after which a file or its folder is named, or else the only one that the jobs know.
  [[nodiscard]] const Node* node_of_file(std::string_view path) const;
  /// Of every attempt with this id or raw id.
  [[nodiscard]] Edges edges_of_job(std::string_view id);

 private:
  Node& node_named(std::string_view name);
  void add_jobs();
  void index_nodes();
  void index_ids();

  /// Null once its ids are indexed.
  const JobTable* table_ = nullptr;
  std::unordered_map<std::string, Node> nodes_;
  std::unordered_map<std::string, const Node*> by_short_name_;
  /// Built when first needed, and sorted.
  std::vector<IdEdge> id_edges_;
};

}  // namespace gputally::samples
