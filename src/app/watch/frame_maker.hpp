#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include <gputally/meter.hpp>
#include <gputally/work_counter.hpp>

#include "meter/board.hpp"
#include "report/watch/frame.hpp"

namespace gputally::watch {

/// Reads one long window again and again, so that the frames' energies add up to its own.
class FrameMaker {
 public:
  /// `counter` may be null. It and `meter` must outlive this.
  FrameMaker(const Meter& meter, const WorkCounter* counter, bool wants_processes);

  [[nodiscard]] double elapsed_s() const { return window_.elapsed_s(); }
  /// Takes in the sampler's readings. It is due every second or so.
  void gather();
  /// Without the node and the labels. Waits for the counters' next tick.
  Frame next(bool is_last);

 private:
  struct Mean {
    double sum = 0;
    double count = 0;

    void add(Maybe<> value);
    [[nodiscard]] Maybe<> value() const { return Maybe<>(sum) / count; }
  };
  /// A device since the last frame.
  struct Track {
    Mean power_w;
    Mean util_pct;
    Throttle throttle = 0;
    DeviceFrame before;
  };
  /// Totals at a frame.
  struct Mark {
    double elapsed_s = 0;
    Maybe<> gpu_observed_j;
    Maybe<> gpu_unobserved_s;
    Maybe<> units;
  };

  DeviceFrame device_frame(std::size_t place, const DeviceEnergy& used, double step_s);
  WorkFrame work_frame(const Frame& frame, const Measurement& whole);

  const Meter& meter_;
  const WorkCounter* counter_;
  bool wants_processes_;
  std::shared_ptr<meter::Feed> feed_;
  Window window_;
  std::optional<double> last_elapsed_s_;
  std::vector<Track> tracks_;
  std::deque<Mark> marks_;
  /// Whether the counter's total is of the whole window; nothing until it has one.
  std::optional<bool> is_work_whole_;
};

}  // namespace gputally::watch
