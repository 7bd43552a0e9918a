#include "app/watch/streamed_frames.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <gputally/measurement.hpp>

#include "base/system.hpp"
#include "base/text.hpp"
#include "meter/warnings.hpp"

namespace gputally::watch {
namespace {

constexpr double kFirstReadingsS = 2;
constexpr std::size_t kStreamedHistoryPoints = 60;

std::vector<PowerEndpoint> endpoints_at(const std::vector<std::string>& daemons,
                                        const std::optional<std::vector<int>>& gpus) {
  std::vector<PowerEndpoint> endpoints;
  endpoints.reserve(daemons.size());
  for (const std::string& address : daemons)
    endpoints.push_back({.address = address, .gpus = gpus});
  return endpoints;
}

}  // namespace

void StreamedFrames::Track::extend(double to_s) {
  if (to_s <= until_s) return;
  const double step_s = to_s - std::exchange(until_s, to_s);
  if (power_w)
    observed_j += *power_w * step_s;
  else
    unobserved_s += step_s;
}

StreamedFrames::StreamedFrames(const std::vector<std::string>& daemons,
                               const std::optional<std::vector<int>>& gpus, Labels labels)
    // Each device is summed by itself, so the order among them does not matter.
    : streams_(endpoints_at(daemons, gpus), {.merge_s = 0, .capacity = 1'000'000}),
      labels_(std::move(labels)),
      node_count_(daemons.size()) {
  const double end_s = monotonic_s() + kFirstReadingsS;
  const auto is_known = [](const PowerReading& each) { return each.power_w.has_value(); };
  while (!std::ranges::all_of(streams_.latest(), is_known) && monotonic_s() < end_s)
    std::ignore = streams_.wait(0.1);
  while (const auto reading = streams_.next(0))
    track_of(*reading).power_w = Maybe<>::from(reading->power_w);
  began_s_ = monotonic_s();
}

double StreamedFrames::elapsed_s() const { return monotonic_s() - began_s_; }

StreamedFrames::Track& StreamedFrames::track_of(const PowerReading& reading) {
  return tracks_[{reading.endpoint, reading.device.kind, reading.device.index}];
}

void StreamedFrames::gather() {
  while (const auto reading = streams_.next(0)) {
    Track& track = track_of(*reading);
    const double age_s = std::max(unix_now_s() - reading->unix_s, 0.0);
    // Nothing has confirmed the last value before a loss.
    if (!reading->power_w) track.power_w = {};
    track.extend(elapsed_s() - age_s);
    track.power_w = Maybe<>::from(reading->power_w);
  }
}

DeviceFrame StreamedFrames::device_frame(const PowerReading& latest, double now_s) {
  Track& track = track_of(latest);
  if (!latest.power_w) track.power_w = {};
  track.extend(now_s);
  DeviceFrame now{.info = latest.device,
                  .label = meter::label_of(latest.device),
                  .kind = name_of(latest.device.kind),
                  .basis = name_of(device::basis_of(latest.device)),
                  .history_w = std::move(track.before.history_w),
                  .observed_j = track.observed_j,
                  .unobserved_s = track.unobserved_s,
                  .is_counting = track.unobserved_s == track.before.unobserved_s};
  const Maybe<> step_j = now.is_counting ? now.observed_j - track.before.observed_j : Maybe<>{};
  const Maybe<> power_w = (step_j / (now_s - last_frame_s_)).or_else(track.power_w);
  now.readings[index_of(Metric::kPower)] = power_w;
  now.history_w.push_back(power_w);
  // A node that came late has a shorter past.
  if (now.history_w.size() > history_points_) now.history_w.erase(now.history_w.begin());
  now.history_w.insert(now.history_w.begin(), history_points_ - now.history_w.size(), Maybe<>{});
  track.before = now;
  return now;
}

Frame StreamedFrames::next(bool is_last) {
  gather();
  history_points_ = std::min(history_points_ + 1, kStreamedHistoryPoints);
  const Frame blank{.unix_s = unix_now_s(),
                    .elapsed_s = elapsed_s(),
                    .is_last = is_last,
                    .is_streamed = true,
                    .labels = labels_};
  Frame all = blank;
  all.warnings = streams_.warnings();
  by_node_.clear();
  for (const PowerReading& latest : streams_.latest()) {
    if (by_node_.empty() || by_node_.back().node != latest.endpoint) {
      Frame& node = by_node_.emplace_back(blank);
      node.node = latest.endpoint;
      std::ranges::copy_if(
          all.warnings, std::back_inserter(node.warnings),
          [&](const Warning& each) { return each.text.starts_with(node.node + ' '); });
    }
    all.devices.push_back(
        by_node_.back().devices.emplace_back(device_frame(latest, all.elapsed_s)));
    if (node_count_ > 1) all.devices.back().label.insert(0, excerpt(latest.endpoint) + ' ');
  }
  std::ranges::stable_partition(all.devices, &DeviceFrame::is_gpu);
  const std::string found = std::to_string(by_node_.size());
  all.node = node_count_ == 1 ? excerpt(by_node_.at(0).node)
                              : (by_node_.size() < node_count_ ? found + " of " : "") +
                                    counted(static_cast<std::int64_t>(node_count_), "node");
  last_frame_s_ = all.elapsed_s;
  return all;
}

}  // namespace gputally::watch
