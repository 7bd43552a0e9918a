#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "meter/channel.hpp"
#include "meter/sample.hpp"
#include "meter/segment.hpp"
#include "meter/timeline.hpp"

namespace gputally::meter {

/// Every device's segments for about a second. An edge keeps its own epoch alive and no other, so
/// memory follows the windows that are kept and not how long they last.
struct Epoch {
  double end_s = kNever;
  std::vector<std::vector<Segment>> segments;

  /// Null until the device's segments have reached that time.
  [[nodiscard]] const Segment* segment_at(std::size_t device, double time_s) const;
};

/// An instant whose energy can be looked up once the counters have passed it.
struct Edge {
  double time_s = 0;
  std::shared_ptr<const Epoch> epoch;
};

/// Samples on their way to one reader, who takes them when it suits and so never holds up the
/// sampler. `Sampler::take` empties it.
struct Feed {
  std::size_t capacity = 0;
  std::vector<Sample> samples;
  /// Those that came while it was full.
  std::int64_t dropped = 0;
};

/// Where the sampler's thread posts what it has read, for other threads. It does no locking.
class Board {
 public:
  struct Device {
    ChannelStatus status;
    Sample latest;
    Timeline energy;
    std::map<Metric, Timeline> readings;
  };

  Board(std::size_t devices, std::size_t timeline_points, double now_s);

  void post(std::size_t device, const Segment& segment);
  void post(const Sample& sample);
  void post(std::size_t device, const ChannelStatus& status, const Sample& latest);
  /// Begins a new epoch if it is time. `now_s` must be later than every edge so far.
  void turn_epoch(double now_s);
  void add_feed(const std::shared_ptr<Feed>& feed) { feeds_.push_back(feed); }

  [[nodiscard]] Edge edge_at(double now_s) const { return {.time_s = now_s, .epoch = epoch_}; }
  [[nodiscard]] const Device& device(std::size_t place) const { return devices_[place]; }
  /// Every device's segments reach up to here.
  [[nodiscard]] double covered_s() const;

 private:
  std::size_t timeline_points_;
  std::vector<Device> devices_;
  std::shared_ptr<Epoch> epoch_;
  double epoch_began_s_;
  /// Ended, but still in need of segments.
  std::vector<std::shared_ptr<Epoch>> unfinished_;
  std::vector<std::weak_ptr<Feed>> feeds_;
};

}  // namespace gputally::meter
