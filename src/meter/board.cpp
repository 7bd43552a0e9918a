#include "meter/board.hpp"

#include <algorithm>
#include <utility>

namespace gputally::meter {
namespace {

constexpr double kEpochS = 1;

std::shared_ptr<Epoch> new_epoch(std::size_t devices) {
  auto epoch = std::make_shared<Epoch>();
  epoch->segments.resize(devices);
  return epoch;
}

}  // namespace

const Segment* Epoch::segment_at(std::size_t device, double time_s) const {
  const auto found = std::ranges::lower_bound(segments[device], time_s, {}, &Segment::end_s);
  return found == segments[device].end() ? nullptr : &*found;
}

Board::Board(std::size_t devices, std::size_t timeline_points, double now_s)
    : timeline_points_(timeline_points),
      devices_(devices, Device{.energy = Timeline(timeline_points)}),
      epoch_(new_epoch(devices)),
      epoch_began_s_(now_s) {}

void Board::post(std::size_t device, const Segment& segment) {
  epoch_->segments[device].push_back(segment);
  for (const auto& epoch : unfinished_) {
    if (segment.begin_s <= epoch->end_s) epoch->segments[device].push_back(segment);
  }
  if (segment.own.unobserved_s == 0)
    devices_[device].energy.add(segment.end_s, segment.length_s(), segment.mean_w());
}

void Board::post(const Sample& sample) {
  auto& readings = devices_[sample.device].readings;
  for (const MetricInfo& info : all_metrics()) {
    if (const Maybe<> value = sample[info.metric])
      readings.try_emplace(info.metric, timeline_points_)
          .first->second.add(sample.monotonic_s, 0, *value);
  }
  std::erase_if(feeds_, [](const auto& feed) { return feed.expired(); });
  for (const auto& weak : feeds_) {
    const auto feed = weak.lock();
    if (feed && feed->samples.size() < feed->capacity) {
      feed->samples.push_back(sample);
    } else if (feed) {
      ++feed->dropped;
    }
  }
}

void Board::post(std::size_t device, const ChannelStatus& status, const Sample& latest) {
  devices_[device].status = status;
  devices_[device].latest = latest;
}

void Board::turn_epoch(double now_s) {
  if (now_s - epoch_began_s_ < kEpochS) return;
  epoch_->end_s = epoch_began_s_ = now_s;
  unfinished_.push_back(std::exchange(epoch_, new_epoch(devices_.size())));
  std::erase_if(unfinished_, [until_s = covered_s()](const auto& epoch) {
    return epoch.use_count() == 1 || epoch->end_s <= until_s;
  });
}

double Board::covered_s() const {
  double until_s = kNever;
  for (const Device& each : devices_) until_s = std::min(until_s, each.status.covered_s);
  return until_s;
}

}  // namespace gputally::meter
