#include <algorithm>
#include <tuple>

#include "app/job/sources.hpp"
#include "base/text.hpp"
#include "formats/cells/duration.hpp"
#include "launch/slurm/commands.hpp"

namespace gputally::review {
namespace {

using launch::slurm::Record;

Maybe<> limit_s_in(std::string_view cell) {
  const auto parsed = parse_duration(cell, kMinute, DecimalMark::kPoint);
  return parsed && parsed.value > 0 ? parsed.value : Maybe<>{};
}

/// A node that was given no size has a memory of 1.
Maybe<> node_size_in(std::string_view cell) {
  const auto size = parse_digits(cell);
  return size > 1 ? static_cast<double>(*size) : Maybe<>{};
}

/// One for each type in a `gres` such as `gpu:A100:4(S:0-1,3),shard:8`.
std::vector<Offer> offers_of(Record& node) {
  std::vector<Offer> offers;
  for (std::string_view entry : split(node["gres"], ',')) {
    const std::vector<std::string_view> parts = split(take_until(entry, '('), ':');
    if (parts.size() < 3 || parts[0] != "gpu") continue;
    const auto gpus = parse_digits(parts.back());
    offers.push_back({.model = std::string(parts[1]),
                      .gpus = gpus ? static_cast<double>(*gpus) : Maybe<>{},
                      .cpus = node_size_in(node["cpus"]),
                      .memory_mib = node_size_in(node["memory"]),
                      .nodes = 1.0});
  }
  return offers;
}

void add_offer(Room& room, const Offer& offer) {
  const auto kind_of = [](const Offer& each) {
    return std::tuple(std::string_view(each.model), each.gpus.value_or(0), each.cpus.value_or(0),
                      each.memory_mib.value_or(0));
  };
  const auto same = std::ranges::find(room.offers, kind_of(offer), kind_of);
  if (same == room.offers.end()) {
    room.offers.push_back(offer);
  } else {
    same->nodes = same->nodes + offer.nodes;
  }
}

void add_nodes(Room& room, const JobTable& table, const Job& job, std::string_view cluster) {
  std::vector<std::string> words{"sinfo", "--Node", "--noheader", "--format=%l|%c|%m|%G",
                                 "--partition=" + std::string(table.symbols[job.partition])};
  if (!cluster.empty()) words.push_back("--clusters=" + std::string(cluster));
  const std::string_view model = table.symbols[job.gpu_models];
  for (Record& node : launch::slurm::records_in(launch::slurm::ask(words), '|',
                                                {"time", "cpus", "memory", "gres"})) {
    room.is_of_partition = true;
    room.longest_s = least(room.longest_s, limit_s_in(node["time"]));
    bool has_its_gpus = !job.uses_gpus() || (model.empty() && contains(node["gres"], "gpu"));
    for (const Offer& offer : offers_of(node)) {
      has_its_gpus |= equals_ignoring_case(offer.model, model);
      add_offer(room, offer);
    }
    if (!has_its_gpus) continue;
    room.node_cpus = greatest(room.node_cpus, node_size_in(node["cpus"]));
    room.node_memory_mib = greatest(room.node_memory_mib, node_size_in(node["memory"]));
  }
}

}  // namespace

std::optional<Room> ask_room(const JobTable& table, const Job& job, std::string_view cluster) {
  if (job.partition == kNoSymbol) return std::nullopt;
  Room room;
  try {
    add_nodes(room, table, job, cluster);
    if (job.qos != kNoSymbol) {
      for (Record& qos : launch::slurm::show(
               {"qos", "Names=" + std::string(table.symbols[job.qos])}, {"Name", "MaxWall"}))
        room.longest_s = least(room.longest_s, limit_s_in(qos["MaxWall"]));
    }
  } catch (const launch::slurm::CommandError&) {
    // The advice says that it has not heeded the limits.
    return std::nullopt;
  }
  return room.is_of_partition ? std::optional(room) : std::nullopt;
}

}  // namespace gputally::review
