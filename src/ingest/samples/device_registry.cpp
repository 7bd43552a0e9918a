#include "ingest/samples/device_registry.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/io/input.hpp"

namespace gputally {
namespace {

void fill_in(std::string& known, std::string_view told) {
  if (known.empty()) known = to_clean_utf8(told);
}

/// With nothing else to tell two machines' GPU 0 apart, their models may.
bool is_other_card(const Device& device, const SeriesLabels& labels) {
  return device.node.empty() && !device.model.empty() && !labels.model.empty() &&
         device.model != labels.model;
}

}  // namespace

/// `n1` and `N1.example.org:9400` are one node, but `n1.a.org` and `n1.b.org` are two.
std::string DeviceRegistry::spelling_of(const std::string& node) {
  const std::string full = samples::without_port(node);
  const std::string brief = samples::without_domain(full);
  const std::string& first = other_nodes_.try_emplace(brief, node).first->second;
  const std::string first_full = samples::without_port(first);
  return full == brief || first_full == brief || full == first_full ? first : node;
}

/// A card that is moved must meet the jobs of its new node, so there it goes by another key. A name
/// that no job knows may be a mere alias, as an address or an exporter's pod is.
std::string DeviceRegistry::card_of(const std::string& uuid, const samples::JobEdges::Node* node) {
  if (uuid.empty() || node == nullptr) return uuid;
  std::vector<std::string>& nodes = nodes_by_uuid_[uuid];
  if (std::ranges::count(nodes, node->name) == 0) nodes.push_back(node->name);
  return nodes.front() == node->name ? uuid : uuid + '\n' + node->name;
}

std::int64_t DeviceRegistry::moved_cards() const {
  return std::ranges::count_if(nodes_by_uuid_,
                               [](const auto& card) { return card.second.size() > 1; });
}

void DeviceRegistry::move_apart(std::uint32_t device, OwnerId owner, std::size_t rank) {
  const auto [neighbour, is_new] =
      neighbours_.try_emplace({device, rank}, static_cast<std::uint32_t>(devices_.size()));
  if (is_new) devices_.emplace_back(devices_[device]).gpu += fmt::format("+{}", rank);
  moved_[{device, owner}] = neighbour->second;
}

Route DeviceRegistry::route_of(const SeriesLabels& labels, const SampleOrigin& origin) {
  const OwnerId owner = owner_of(labels);
  const auto [known, is_new] = by_input_and_names_.try_emplace(
      {origin.input,
       fmt::format("{:d}{:d}{:d}{}\n{}\n{}\n{}", labels.is_node, origin.has_times, origin.is_dated,
                   labels.node, labels.gpu, labels.uuid, labels.model)});
  if (is_new) known->second = device_of(labels, origin);
  const auto moved = moved_.find({known->second, owner});
  const Route route{.device = moved == moved_.end() ? known->second : moved->second,
                    .owner = owner};
  if (watcher) watcher(labels, origin, route);
  return route;
}

void DeviceRegistry::close_inputs_before(std::size_t input) {
  by_input_and_names_.erase(by_input_and_names_.begin(),
                            by_input_and_names_.lower_bound({input, ""}));
}

std::uint32_t DeviceRegistry::device_of(SeriesLabels labels, const SampleOrigin& origin) {
  if (labels.gpu.empty() && labels.uuid.empty() && !labels.is_node) labels.gpu = origin.gpu;
  const std::string named =
      labels.node.empty() ? origin.node : spelling_of(to_clean_utf8(labels.node));
  const samples::JobEdges::Node* node = jobs_.find_node(named);
  const std::string node_name = node == nullptr ? named : node->name;
  const Kind kind{labels.is_node, origin.has_times, origin.is_dated};
  // Logs that people share often have the UUID blanked with zeros.
  const bool is_blanked = labels.uuid.find_first_not_of("GPU-0") == std::string_view::npos;
  const std::string uuid = is_blanked ? "" : lower(labels.uuid);
  const std::pair card{kind, card_of(uuid, node)};
  // A log of one GPU often leaves out its index.
  const std::tuple place{kind, node_name,
                         labels.gpu.empty() && !labels.is_node ? "0" : std::string(labels.gpu)};
  const bool has_place = !labels.gpu.empty() || uuid.empty();

  auto id = static_cast<std::uint32_t>(devices_.size());
  const auto by_card = by_card_.find(card);
  const auto by_place = by_place_.find(place);
  if (by_card != by_card_.end()) {
    id = by_card->second;
  } else if (has_place && by_place != by_place_.end() &&
             !is_other_card(devices_[by_place->second], labels) &&
             (uuid.empty() || devices_[by_place->second].uuid.empty())) {
    id = by_place->second;
  } else if (id == limits::kDevices) {
    throw InputError(
        fmt::format("the samples are of more than {}", counted(limits::kDevices, "device")),
        "Check that the columns taken for the node and the GPU are the right ones.");
  } else {
    devices_.push_back(
        {.is_node = labels.is_node, .has_times = origin.has_times, .is_dated = origin.is_dated});
  }
  if (!uuid.empty()) by_card_.emplace(card, id);
  if (has_place) by_place_.insert_or_assign(place, id);

  Device& device = devices_[id];
  fill_in(device.node, node_name);
  if (!uuid.empty() && !labels.node.empty() && node_name != device.node)
    aliases_.emplace(uuid, node_name);
  fill_in(device.gpu, labels.gpu);
  if (!is_blanked) fill_in(device.uuid, labels.uuid);
  fill_in(device.model,
          labels.model.empty() && node != nullptr && !labels.is_node ? node->model : labels.model);
  return id;
}

OwnerId DeviceRegistry::owner_of(const SeriesLabels& labels) {
  if (labels.is_shared) return kSeveralOwners;
  if (labels.job.empty() && labels.pod.empty()) return kNoOwner;
  Owner owner{.job = to_clean_utf8(labels.job),
              .pod = to_clean_utf8(labels.pod),
              .pod_namespace = to_clean_utf8(labels.pod_namespace)};
  const auto [entry, is_new] = owner_ids_.emplace(owner, static_cast<OwnerId>(owners_.size()));
  if (is_new) {
    owner_edges_.push_back(jobs_.edges_of_job(owner.job.empty() ? owner.pod : owner.job));
    owners_.push_back(std::move(owner));
  }
  return entry->second;
}

}  // namespace gputally
