#include "history/usage/keeper.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "history/removal.hpp"
#include "history/usage/rows.hpp"

namespace gputally::history {
namespace {

/// Each takes about 300 kB. With more devices, days are written in parts, which is slower.
constexpr std::size_t kMostWholeDaysInHand = 500;

auto names_in(const DeviceRow& row) {
  return std::tuple(row.node, row.gpu, row.uuid, row.model, row.is_node);
}

/// A row that lacks some of the other's files cannot stand for it, unless it is a machine.
bool is_from_same_file(const DeviceRow& stored, const DeviceRow& row) {
  std::string_view stored_files = stored.files;
  std::string_view files = row.files;
  const std::string_view stored_path = take_until(stored_files, '\n');
  const std::string_view path = take_until(files, '\n');
  return (stored_path == path || contains(stored_path, removal_mark(path))) &&
         (stored.is_machine || files.empty() || files == stored_files);
}

/// A later file may have told a device's node, index or model, and its row was made by then.
void complete_names(DeviceRow& row, const Device& device) {
  if (row.node.empty() && !row.is_machine) row.node = device.node;
  if (row.gpu.empty()) row.gpu = device.gpu;
  if (row.uuid.empty()) row.uuid = device.uuid;
  if (row.model.empty()) row.model = device.model;
}

}  // namespace

Keeper::Keeper(store::Database& database, samples::JobEdges& jobs,
               const std::vector<Source>& sources, const std::vector<Owner>& owners)
    : database_(database),
      sources_(sources),
      owners_(owners),
      devices_(jobs),
      edges_(database, jobs) {
  for (const DeviceRow& row : read_device_rows(database))
    stored_.emplace(names_in(row), std::pair(row, devices_.add(row)));
}

DeviceRow Keeper::row_for(const Device& device, const Source& source) const {
  DeviceRow row{.node = device.node,
                .gpu = device.gpu,
                .uuid = device.uuid,
                .model = device.model,
                .is_node = device.is_node};
  // The reader numbers such GPUs by their file's place among the inputs, which will not last.
  if (row.gpu.starts_with("input "))
    row.gpu = fmt::format("input {:08x}", hash_text(source.path) & UINT32_MAX);
  // It names a machine after its file.
  const bool is_apart = row.node == to_clean_utf8(source.name);
  if (!row.node.empty() && !is_apart) return row;

  row.node.clear();
  row.files = source.path;
  row.is_machine = is_apart || source.is_machine;
  if (row.is_machine || !row.uuid.empty()) return row;
  for (const Source& other : sources_) {
    if (&other != &source) row.files += '\n' + other.path;
  }
  return row;
}

Keeper::Lane& Keeper::lane_of(const Device& device, std::size_t source) {
  const auto [number, is_new] = lane_numbers_.try_emplace(&device, lanes_.size());
  if (!is_new) return lanes_[number->second];
  Lane& lane = lanes_.emplace_back();
  lane.row = row_for(device, sources_[source]);
  lane.source = source;
  // A file that comes again is of the machine that it was of before.
  for (auto [stored, end] = stored_.equal_range(names_in(lane.row)); stored != end; ++stored) {
    const auto& [row, its_device] = stored->second;
    if (row.node.empty() && !is_from_same_file(row, lane.row)) continue;
    lane.row = row;
    lane.device = its_device;
    return lane;
  }
  lane.device = devices_.find(lane.row);
  return lane;
}

void Keeper::add(const samples::JudgedWindow& judged, std::size_t source) {
  Lane& lane = lane_of(judged.device, source);
  lane.recorder.judge_steps(judged);
  const auto times_ms = judged.window.times_ms();
  for (std::size_t begin = 0; begin < times_ms.size();) {
    const std::int64_t day = day_of(times_ms[begin]);
    const auto end = static_cast<std::size_t>(
        std::ranges::lower_bound(times_ms, (day + 1) * kDayMs) - times_ms.begin());
    const bool may_repeat_part = judged.begins_series && lane.has_written_part;
    if (!lane.recorder.is_at(day) || may_repeat_part) turn_to(lane, day);
    for (const auto& change : judged.window.owners()) {
      if (change.owner > kSeveralOwners)
        lane.recorder.add_edges(edges_.of_owner(owners_[change.owner], day));
    }
    const std::int64_t added_before = lane.tally.added;
    lane.recorder.add({.judged = judged,
                       .begin = begin,
                       .end = end,
                       .tag_of = [&](OwnerId owner) { return tag_of(owner, day); }},
                      lane.tally);
    if (lane.tally.added > added_before) {
      first_ms_ = std::min(first_ms_, times_ms[begin]);
      last_ms_ = std::max(last_ms_, times_ms[end - 1]);
    }
    begin = end;
  }
  if (lanes_.size() > kMostWholeDaysInHand && lane.recorder.has_much()) {
    write(lane);
    lane.has_written_part = true;
  }
}

void Keeper::turn_to(Lane& lane, std::int64_t day) {
  // The store may know two of the reader's devices to be one.
  if (Lane* open = std::exchange(open_lanes_[lane.device], &lane)) {
    write(*open);
    open->recorder.close();
  }
  Day known{.number = day};
  for (const std::int64_t row : devices_.rows_of(lane.device)) {
    const std::string record = read_record(database_, row, day);
    if (record.empty()) continue;
    Day part = day_in(record, day, database_.path());
    if (!known.overlaps(part)) known.merge(std::move(part));
  }
  lane.has_written_part = false;
  lane.recorder.open(std::move(known));
  lane.recorder.add_edges(edges_.of_node(devices_.device(lane.device).node, day));
}

void Keeper::write(Lane& lane) {
  std::optional<Day> day = lane.recorder.take();
  if (!day) return;
  if (lane.row.id == 0) {
    write_device_row(database_, lane.row);
    devices_.count_in(lane.device, lane.row);
  }
  write_day(database_, lane.row.id, *std::move(day));
}

std::int64_t Keeper::tag_of(OwnerId owner, std::int64_t day) {
  if (owner <= kSeveralOwners) return owner;
  const auto [entry, is_new] = tags_.try_emplace(owner);
  if (is_new || entry->second.second < day)
    entry->second = {write_owner(database_, owners_[owner], day), day};
  return entry->second.first;
}

void Keeper::finish(const Telemetry& telemetry) {
  // A card that has moved is several devices, and a row without a node is of the one that is left.
  using Card = std::pair<std::string_view, std::string_view>;
  std::set<Card> placed;
  for (const Lane& lane : lanes_) placed.emplace(lane.row.uuid, lane.row.node);
  std::map<Card, const Device*> by_card;
  std::map<std::tuple<std::string_view, std::string_view, bool>, const Device*> by_place;
  for (const Device& device : telemetry.devices) {
    const Card card(device.uuid, device.node);
    by_card.emplace(placed.contains(card) ? card : Card(card.first, ""), &device);
    const auto [place, is_new] =
        by_place.try_emplace({device.node, device.gpu, device.is_node}, &device);
    if (!is_new) place->second = nullptr;
  }
  for (Lane& lane : lanes_) {
    DeviceRow& row = lane.row;
    if (lane.tally.added == 0) continue;
    write(lane);
    const auto place = by_place.find({row.node, row.gpu, row.is_node});
    const auto card = by_card.find(Card(row.uuid, row.node));
    const Device* device = place == by_place.end() || row.is_machine ? nullptr : place->second;
    if (!row.uuid.empty()) device = card == by_card.end() ? nullptr : card->second;
    if (device == nullptr) continue;
    const auto before = names_in(row);
    complete_names(row, *device);
    if (names_in(row) != before) write_device_row(database_, row);
  }
}

SampleTally Keeper::tally() const {
  SampleTally sum;
  for (const Lane& lane : lanes_) {
    sum.added += lane.tally.added;
    sum.skipped += lane.tally.skipped;
    sum.unlike += lane.tally.unlike;
  }
  return sum;
}

Period Keeper::period() const {
  if (first_ms_ > last_ms_) return {};
  return {.begin_s = static_cast<double>(first_ms_) / 1000,
          .end_s = static_cast<double>(last_ms_) / 1000};
}

std::set<std::size_t> Keeper::other_machines() const {
  std::set<std::size_t> sources;
  for (const Lane& lane : lanes_) {
    const DeviceRow& row = lane.row;
    if (row.node.empty() && row.uuid.empty() && !row.is_machine && lane.tally.unlike > 1)
      sources.insert(lane.source);
  }
  return sources;
}

}  // namespace gputally::history
