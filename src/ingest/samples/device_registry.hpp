#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/cluster/samples/job_edges.hpp"
#include "formats/samples/sample_batch.hpp"
#include "model/telemetry.hpp"

namespace gputally {

/// What holds for all the samples of one file.
struct SampleOrigin {
  std::size_t input = 0;
  /// For samples that name no node; may be empty too.
  std::string node;
  /// For samples that name no GPU either; empty unless files are known to be of different ones.
  std::string gpu;
  bool has_times = true;
  bool is_dated = true;
};

/// Where the rows of a series go.
struct Route {
  std::uint32_t device = 0;
  OwnerId owner = kNoOwner;
};

/// Gives each device and owner one number, by whichever of its names a file uses.
class DeviceRegistry {
 public:
  explicit DeviceRegistry(samples::JobEdges& jobs) : jobs_(jobs) {}

  std::uint32_t device_of(SeriesLabels labels, const SampleOrigin& origin);
  OwnerId owner_of(const SeriesLabels& labels);
  /// Within one input, the same names lead to the same device, however often they are asked for.
  Route route_of(const SeriesLabels& labels, const SampleOrigin& origin);
  /// They are read no further, or anew.
  void close_inputs_before(std::size_t input);

  /// If set, it is told of each route.
  std::function<void(const SeriesLabels&, const SampleOrigin&, Route)> watcher;

  /// From now on, that owner's samples of the device are of another GPU beside it, the `rank`-th.
  void move_apart(std::uint32_t device, OwnerId owner, std::size_t rank);
  [[nodiscard]] std::int64_t moved_owners() const { return std::ssize(moved_); }
  /// How many UUIDs were seen on several of the jobs' nodes. Each is a device on every one.
  [[nodiscard]] std::int64_t moved_cards() const;
  /// How many were also seen under a node's name that was taken for an alias.
  [[nodiscard]] std::int64_t aliased_cards() const { return std::ssize(aliases_); }

  /// Only their names and clocks are set.
  [[nodiscard]] const std::deque<Device>& devices() const { return devices_; }
  [[nodiscard]] const std::vector<Owner>& owners() const { return owners_; }
  [[nodiscard]] const std::vector<samples::Edges>& owner_edges() const { return owner_edges_; }

  /// For sending it to another process, between two passes.
  auto members() {
    return std::tie(other_nodes_, moved_, devices_, nodes_by_uuid_, aliases_, by_card_, by_place_,
                    owners_, owner_edges_, owner_ids_);
  }

 private:
  /// Samples on different clocks cannot go into one track, even if they are of one GPU.
  using Kind = std::tuple<bool, bool, bool>;

  std::string spelling_of(const std::string& node);
  std::string card_of(const std::string& uuid, const samples::JobEdges::Node* node);

  samples::JobEdges& jobs_;
  /// By their names without a domain, the nodes that no job names.
  std::map<std::string, std::string> other_nodes_;
  std::map<std::pair<std::uint32_t, std::size_t>, std::uint32_t> neighbours_;
  std::map<std::pair<std::uint32_t, OwnerId>, std::uint32_t> moved_;
  std::map<std::pair<std::size_t, std::string>, std::uint32_t> by_input_and_names_;
  std::deque<Device> devices_;
  /// The jobs' nodes that each card was in, as they came.
  std::map<std::string, std::vector<std::string>> nodes_by_uuid_;
  /// By UUID, the first other name of its node.
  std::map<std::string, std::string> aliases_;
  std::map<std::pair<Kind, std::string>, std::uint32_t> by_card_;
  std::map<std::tuple<Kind, std::string, std::string>, std::uint32_t> by_place_;
  std::vector<Owner> owners_{2};
  std::vector<samples::Edges> owner_edges_{2};
  std::map<Owner, OwnerId> owner_ids_;
};

}  // namespace gputally
