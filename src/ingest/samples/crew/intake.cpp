#include "ingest/samples/crew/intake.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace gputally::crew {
namespace {

SeriesLabels labels_in(const RouteTaken& taken) {
  const auto& [node, gpu, uuid, model, job, pod, pod_namespace] = taken.texts;
  return {.node = node,
          .gpu = gpu,
          .uuid = uuid,
          .model = model,
          .job = job,
          .pod = pod,
          .pod_namespace = pod_namespace,
          .is_node = taken.is_node,
          .is_shared = taken.is_shared};
}

void add_to_device(const Device& more, Device& device) {
  device.shows_stalls |= more.shows_stalls;
  device.samples += more.samples;
  for (std::size_t metric = 0; metric < kMetricCount; ++metric)
    device.metrics[metric].merge(more.metrics[metric]);
  for (const XidCount& xid : more.xids) {
    auto entry = std::ranges::lower_bound(device.xids, xid.code, {}, &XidCount::code);
    if (entry == device.xids.end() || entry->code != xid.code)
      entry = device.xids.insert(entry, {.code = xid.code});
    entry->times += xid.times;
    entry->last_s = std::max(entry->last_s, xid.last_s);
  }
}

void add_to_telemetry(const PooledSums& more, Telemetry& telemetry) {
  for (std::size_t metric = 0; metric < kMetricCount; ++metric) {
    telemetry.sketches[metric].merge(more.sketches[metric]);
    telemetry.missing[metric] += more.missing[metric];
  }
  for (const auto& [number, slot] : more.slots) telemetry.slots[number].merge(slot);
  telemetry.counter_resets += more.counter_resets;
  telemetry.has_local_times |= more.has_local_times;
}

}  // namespace

Intake::Intake(Sums sums, const SharedPass& shared)
    : sums_(std::move(sums)), shared_(shared), pass_(shared.loading.pass) {
  renumber();
  std::set<std::uint32_t> owned;
  for (const RouteTaken& taken : sums_.routes) {
    if (taken.route.owner > kSeveralOwners) owned.insert(taken.route.device);
  }
  std::set<std::uint32_t> distinct;
  for (const LaneSums& lane : sums_.lanes) {
    if (!distinct.insert(device_of(lane)).second ||
        !is_named_alike(lane, owned.contains(lane.number))) {
      setback_ = Setback::kNames;
    }
    if (lane.leg.tally.has_given_up || sums_.has_left_out_rows) setback_ = Setback::kDisorder;
  }
}

void Intake::renumber() {
  std::vector<OwnerId> owners{kNoOwner, kSeveralOwners};
  using Name = std::pair<std::string_view, std::string_view>;
  std::map<std::pair<std::size_t, std::uint32_t>, Name> names;
  for (const RouteTaken& taken : sums_.routes) {
    const SeriesLabels labels = labels_in(taken);
    const Route route = shared_.loading.registry.route_of(labels, taken.origin);
    const Name name(labels.node, labels.gpu.empty() ? labels.uuid : labels.gpu);
    has_aliases_ |=
        names.try_emplace({taken.origin.input, route.device}, name).first->second != name;
    // A lane goes by what is known of its device when that first comes.
    pass_.lane_of(route.device);
    if (devices_.emplace(taken.route.device, route.device).first->second != route.device)
      setback_ = Setback::kNames;
    owners.resize(std::max<std::size_t>(owners.size(), taken.route.owner + 1));
    owners[taken.route.owner] = route.owner;
  }
  for (LaneSums& lane : sums_.lanes) {
    lane.leg.renumber(owners);
    lane.tenancy.renumber(owners);
  }
  for (LooseReading& reading : sums_.loose) {
    reading.device = devices_.at(reading.device);
    reading.owner = owners.at(reading.owner);
  }
}

/// Whether the worker, which knows nothing of the shares above, went by the same edges and rules.
bool Intake::is_named_alike(const LaneSums& lane, bool has_owners) const {
  const Device& device = pass_.lane_of(device_of(lane)).device;
  return shared_.jobs.find_node(lane.device.node) == shared_.jobs.find_node(device.node) &&
         (!has_owners || !pass_.doubts_index_of(device) || pass_.doubts_index_of(lane.device)) &&
         (pass_.known_tangles().empty() || lane.number == device_of(lane));
}

Setback Intake::obstacle() const {
  if (setback_ != Setback::kNone) return setback_;
  Telemetry waste;
  for (const LaneSums& sums : sums_.lanes) {
    const Pass::Lane& lane = pass_.lane_of(device_of(sums));
    if (sums.next_untimed_ms > 0 && lane.next_untimed_ms > 0) return Setback::kUntimed;
    if (lane.tenancy.may_interleave_in(sums.tenancy) ||
        !samples::Relay::fits(lane.track, lane.region, sums.leg, waste)) {
      return Setback::kDisorder;
    }
  }
  return Setback::kNone;
}

std::vector<std::vector<LoadedFile>> Intake::take() && {
  for (LaneSums& sums : sums_.lanes) {
    Pass::Lane& lane = pass_.lane_of(device_of(sums));
    samples::Relay::take_over(lane.track, lane.region, std::move(sums.leg));
    add_to_device(sums.device, lane.device);
    if (pass_.doubts_index_of(lane.device)) lane.tenancy.append(sums.tenancy);
    if (sums.next_untimed_ms == 0) continue;
    lane.next_untimed_ms = sums.next_untimed_ms;
    lane.untimed_input = sums.untimed_input;
  }
  add_to_telemetry(sums_.pooled, pass_.telemetry());
  for (const LooseReading& reading : sums_.loose) pass_.sorter().add(reading);
  return std::move(sums_.files);
}

}  // namespace gputally::crew
