#include "ingest/samples/pass.hpp"

#include <algorithm>
#include <utility>

#include "analysis/cluster/samples/steps.hpp"
#include "base/prefetch.hpp"
#include "model/device_order.hpp"
#include "model/gpu_specs.hpp"

namespace gputally {
namespace {

using samples::Rows;
using samples::TimeRange;

bool is_nameless(const Device& device) {
  return device.uuid.empty() && (device.node.empty() || (device.gpu.empty() && !device.is_node));
}

}  // namespace

Pass::Lane::Lane(Pass& pass, std::uint32_t id)
    : device(pass.registry_.devices()[id]),
      track({.telemetry = pass.telemetry_,
             .device = device,
             .since_ms = pass.rules_.since_ms,
             .until_ms = pass.rules_.until_ms,
             .node_edges = nullptr,
             .owner_edges = pass.registry_.owner_edges(),
             .thresholds = pass.rules_.thresholds,
             .calendar = pass.rules_.calendar,
             .listener = pass.rules_.listener}) {
  if (id < pass.known_.size()) tangles = pass.known_[id];
  if (const auto* node = pass.jobs_.find_node(device.node))
    track.context().node_edges = &node->edges;
  if (const GpuSpec* spec = find_gpu_spec(device.model))
    track.context().power_limit_w = spec->power_w;
}

Pass::Pass(const DeviceRegistry& registry, const samples::JobEdges& jobs, const SampleRules& rules,
           Tangles known)
    : registry_(registry),
      jobs_(jobs),
      rules_(rules),
      known_(std::move(known)),
      sorter_(rules.run_length) {
  if (rules.listener != nullptr) rules.listener->begin_pass(registry.owners());
}

Pass::Lane& Pass::lane_of(std::uint32_t device) {
  while (lanes_.size() <= device)
    lanes_.emplace_back(*this, static_cast<std::uint32_t>(lanes_.size()));
  return lanes_[device];
}

/// Scrapes saved one to a file follow on. Nameless logs may be of any machine, so they do not.
void Pass::give_times(Lane& lane, Rows& rows) {
  if (std::exchange(lane.untimed_input, rows.input) != rows.input && lane.next_untimed_ms > 0 &&
      is_nameless(lane.device)) {
    lane.next_untimed_ms += samples::kStepsInGap * rules_.interval_ms;
  }
  made_times_ms_.resize(rows.count);
  for (std::int64_t& time_ms : made_times_ms_)
    time_ms = std::exchange(lane.next_untimed_ms, lane.next_untimed_ms + rules_.interval_ms);
  rows.times_ms = made_times_ms_.data();
}

std::size_t Pass::region_of(const Lane& lane, std::int64_t time_ms) {
  const auto tangle = std::ranges::lower_bound(lane.tangles, time_ms, {}, &TimeRange::last_ms);
  return (2 * (tangle - lane.tangles.begin())) +
         (tangle != lane.tangles.end() && tangle->first_ms <= time_ms ? 1 : 0);
}

void Pass::add_in_region(Lane& lane, std::size_t region, Rows rows) {
  if (lane.relay && lane.relay->is_running_up()) {
    rows = lane.relay->run_up(rows, region);
    lane.region = region;
  }
  if (std::exchange(lane.region, region) != region) lane.track.end_series();
  lane.track.add(rows);
}

bool Pass::doubts_index_of(const Device& device) const {
  return rules_.doubts_indices && device.uuid.empty() && !device.is_node;
}

void Pass::add(std::uint32_t device, Rows rows) {
  Lane& lane = lane_of(device);
  // A wide table brings thousands of devices in turn, which is more than any cache holds.
  if (rows.skips_empty_rows && device + 2 < lanes_.size()) {
    prefetch(&lanes_[device + 2]);
    lanes_[device + 1].track.prefetch(rows.count);
  }
  if (rows.times_ms == nullptr) give_times(lane, rows);
  if (doubts_index_of(lane.device)) {
    lane.tenancy.add(rows);
    // Each turn would take a stretch, and this pass is void anyway.
    has_left_out_rows_ |= lane.tenancy.is_turn_interleaved();
    if (lane.tenancy.is_turn_interleaved()) return;
  }
  if (lane.tangles.empty() && !lane.relay) {
    lane.track.add(rows);
    return;
  }
  while (rows.count > 0) {
    const std::size_t region = region_of(lane, rows.times_ms[0]);
    std::size_t count = lane.tangles.empty() ? rows.count : 1;
    while (count < rows.count && region_of(lane, rows.times_ms[count]) == region) ++count;
    if (region % 2 == 0) {
      add_in_region(lane, region, rows.first(count));
    } else {
      set_aside(device, rows.first(count));
    }
    rows = rows.after(count);
  }
}

void Pass::set_aside(std::uint32_t device, const Rows& rows) {
  for (std::size_t row = 0; row < rows.count; ++row) {
    bool is_empty = true;
    const auto keep = [&](std::size_t metric, std::int64_t value) {
      if (value < 0) return;
      sorter_.add({.device = device,
                   .time_ms = rows.times_ms[row],
                   .input = static_cast<std::uint16_t>(rows.input),
                   .metric = static_cast<std::uint8_t>(metric),
                   .owner = rows.owner,
                   .value = value});
      is_empty = false;
    };
    for (std::size_t k = 0; k < rows.metrics.size(); ++k)
      keep(index_of(rows.metrics[k]), rows.value(row, k));
    if (rows.counter_mj != nullptr) keep(LooseReading::kCounter, rows.counter_mj[row]);
    if (is_empty && !rows.skips_empty_rows) keep(LooseReading::kEmptyRow, 0);
  }
}

void Pass::take_sorted(const LooseReading& reading) {
  Lane& lane = lanes_[reading.device];
  const bool is_metric = reading.metric < kMetricCount;
  if (is_metric && is_nameless(lane.device)) {
    const auto last = std::exchange(last_sorted_[reading.metric], reading);
    if (last && last->device == reading.device && last->input != reading.input) {
      ++turns_;
      agreeing_turns_ += last->time_ms == reading.time_ms && last->value == reading.value ? 1 : 0;
    }
  }
  const auto metric = static_cast<Metric>(is_metric ? reading.metric : 0);
  const auto value = static_cast<Fixed>(is_metric ? reading.value : 0);
  add_in_region(lane, region_of(lane, reading.time_ms),
                {.metrics = std::span(&metric, is_metric ? 1 : 0),
                 .count = 1,
                 .times_ms = &reading.time_ms,
                 .values = &value,
                 .counter_mj = reading.metric == LooseReading::kCounter ? &reading.value : nullptr,
                 .owner = reading.owner});
}

Tangles Pass::settle() {
  sorter_.drain([&](const LooseReading& reading) { take_sorted(reading); });
  Tangles tangles;
  for (Lane& lane : lanes_) {
    tangles.push_back(lane.track.tangles());
    devices_in_bursts_ += lane.track.context().is_in_bursts ? 1 : 0;
    conflicts_ += lane.track.repeats().with_other_values;
  }
  if (std::ranges::all_of(tangles, &std::vector<TimeRange>::empty)) tangles.clear();
  return tangles;
}

bool Pass::move_jobs_apart(const Tangles& tangles, DeviceRegistry& registry) const {
  bool is_void = has_left_out_rows_;
  for (std::uint32_t id = 0; id < lanes_.size(); ++id) {
    const Tenancy& tenancy = lanes_[id].tenancy;
    // Otherwise a job merely came back after another, as when it is requeued.
    if (!tenancy.is_interleaved() && (tangles.empty() || tangles[id].empty())) continue;
    for (const auto& [owner, rank] : tenancy.displaced()) {
      registry.move_apart(id, owner, rank);
      is_void = true;
    }
  }
  return is_void;
}

Telemetry Pass::finish() && {
  telemetry_.devices.reserve(lanes_.size());
  for (std::size_t id = 0; id < lanes_.size(); ++id) {
    Lane& lane = lanes_[id];
    lane.track.finish();
    telemetry_.duplicates += lane.track.repeats().readings;
    // A later file may have told more of its names.
    for (const auto name : {&Device::node, &Device::gpu, &Device::uuid, &Device::model})
      lane.device.*name = registry_.devices()[id].*name;
    const auto is_owned = [](const Stretch& stretch) { return stretch.owner != kNoOwner; };
    telemetry_.tells_owners |= std::ranges::any_of(lane.device.stretches, is_owned);
    if (!lane.device.stretches.empty()) telemetry_.devices.push_back(std::move(lane.device));
  }
  sort_devices(telemetry_.devices);
  telemetry_.owners = registry_.owners();
  telemetry_.tells_owners |= telemetry_.owners.size() > kSeveralOwners + 1;
  return std::move(telemetry_);
}

}  // namespace gputally
