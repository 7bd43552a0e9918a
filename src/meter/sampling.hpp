#pragma once

#include <memory>
#include <mutex>
#include <random>
#include <vector>

#include "device/device.hpp"
#include "meter/board.hpp"
#include "meter/channel.hpp"

namespace gputally::meter {

/// The sampler's thread and what it works on. It lives for as long as a window may be read, which
/// can be longer than the thread does. Unless they say otherwise, its functions need
/// `ProcessLocks::state` to be held.
class Sampling : public std::enable_shared_from_this<Sampling> {
 public:
  /// Reads every device once, and so needs `ProcessLocks::driver` instead.
  Sampling(device::Found found, double interval_s, std::size_t timeline_points);

  /// Starts the thread unless this process has it.
  void keep_running();
  /// The thread ends once the counters have passed the last edge.
  void wind_down();

  Edge mark_edge();
  /// Returns early only if a driver hangs or the process is exiting.
  void wait_until_covered(double time_s, std::unique_lock<std::mutex>& lock);

  [[nodiscard]] Board& board() { return board_; }
  /// Needs `ProcessLocks::driver` instead.
  [[nodiscard]] device::Device& device(std::size_t place) { return channels_[place].device(); }
  [[nodiscard]] bool has_hung() const { return has_hung_; }
  [[nodiscard]] double unix_offset_s() const { return unix_offset_s_; }
  /// These two need no lock.
  [[nodiscard]] const std::vector<DeviceInfo>& devices() const { return devices_; }
  [[nodiscard]] const std::vector<Warning>& warnings_at_start() const { return warnings_; }

 private:
  void run();
  /// Without `state`.
  void read_what_is_due(Demand demand);
  void publish();
  [[nodiscard]] Demand demand() const;

  std::vector<DeviceInfo> devices_;
  std::vector<Warning> warnings_;

  // The thread's own, under `driver`.
  double interval_s_;
  std::vector<Channel> channels_;
  std::minstd_rand random_;
  double next_round_s_ = 0;
  double next_read_s_ = 0;
  std::vector<Sample> samples_;
  std::vector<Segment> segments_;

  // Under `state`.
  Board board_;
  double unix_offset_s_ = 0;
  double last_edge_s_ = 0;
  double wanted_s_ = 0;
  bool has_new_demand_ = false;
  /// When the reads in progress began.
  double reading_since_s_ = kNever;
  bool has_hung_ = false;
  bool is_winding_down_ = false;
  /// The `ProcessLocks::generation` in which the thread runs.
  std::optional<unsigned> running_in_;
};

}  // namespace gputally::meter
