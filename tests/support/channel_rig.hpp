#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "meter/board.hpp"
#include "meter/channel.hpp"
#include "meter/warnings.hpp"
#include "support/fake_gpu.hpp"

namespace gputally::testing {

inline constexpr double kStartS = 1000;

struct Host {
  double call_s = 5e-6;
  /// The mean lateness of a sleeper.
  double lateness_s = 100e-6;
  bool is_busy = true;
  double interval_s = 0.1;
  unsigned seed = 1;
};

/// Drives a channel as the sampler does, on a clock that costs no waiting.
class ChannelRig {
 public:
  explicit ChannelRig(const FakeGpuPlan& plan, Host host = {})
      : plan_(plan),
        host_(host),
        random_(host.seed),
        channel_(std::make_unique<FakeGpu>(plan,
                                           [this] {
                                             ++calls;
                                             now_s_ += host_.call_s;
                                             return now_s_ - (host_.call_s / 2);
                                           }),
                 host.interval_s, [this] { return now_s_; }) {}

  ChannelRig& run_until(double after_s) {
    while (now_s_ < kStartS + after_s) {
      const double due_s = channel_.next_read_s({.is_busy = host_.is_busy});
      now_s_ = std::max(now_s_, std::min(due_s, round_s_)) +
               std::exponential_distribution(1 / host_.lateness_s)(random_);
      if (now_s_ >= round_s_) {
        channel_.read_all();
        round_s_ = now_s_ + (host_.interval_s * std::uniform_real_distribution(0.7, 1.3)(random_));
      } else {
        channel_.read_energy();
      }
      channel_.take_segments(epoch_.segments[0]);
    }
    return *this;
  }

  void sleep(double for_s) { now_s_ += for_s; }

  [[nodiscard]] meter::Estimate between(double begin_s, double end_s) const {
    const meter::Segment* first = epoch_.segment_at(0, kStartS + begin_s);
    const meter::Segment* last = epoch_.segment_at(0, kStartS + end_s);
    if (last == nullptr) throw std::logic_error("the segments stop short");
    return meter::estimate(*first, kStartS + begin_s, *last, kStartS + end_s);
  }
  [[nodiscard]] double energy_j(double begin_s, double end_s) const {
    return between(begin_s, end_s).totals.energy_j;
  }

  struct Score {
    double within_a_tenth = 0;
    double covered = 0;
    double mean_uncertainty = 0;
  };

  /// Shares of the adjacent windows from `begin_s` to `end_s`.
  [[nodiscard]] Score score(double window_s, double begin_s, double end_s) const {
    Score score;
    const int count = static_cast<int>((end_s - begin_s) / window_s);
    for (int i = 0; i < count; ++i) {
      const double from_s = begin_s + (i * window_s);
      const meter::Estimate found = between(from_s, from_s + window_s);
      const double truth_j =
          plan_.energy_j(kStartS + from_s + window_s) - plan_.energy_j(kStartS + from_s);
      const double error_j = std::abs(found.totals.energy_j - truth_j);
      score.within_a_tenth += error_j <= truth_j / 10 ? 1.0 / count : 0;
      score.covered += error_j <= found.uncertainty_j + 1e-6 ? 1.0 / count : 0;
      score.mean_uncertainty += found.uncertainty_j / truth_j / count;
    }
    return score;
  }

  [[nodiscard]] meter::ChannelStatus status() const { return channel_.status(); }
  [[nodiscard]] const std::vector<meter::Segment>& segments() const { return epoch_.segments[0]; }
  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<Warning> all;
    meter::add_warnings({}, status(), all);
    std::vector<std::string> ids(all.size());
    std::ranges::transform(all, ids.begin(), &Warning::id);
    return ids;
  }

  int calls = 0;

 private:
  FakeGpuPlan plan_;
  Host host_;
  std::mt19937 random_;
  double now_s_ = kStartS;
  double round_s_ = 0;
  meter::Epoch epoch_{.segments{1}};
  meter::Channel channel_;
};

/// Leaves a sensor truthful but from `begin_s` to `end_s`.
inline FakeGpuPlan::Distortion during(double begin_s, double end_s,
                                      FakeGpuPlan::Distortion distortion) {
  return [=, distortion = std::move(distortion)](double time_s, double value) {
    const bool is_in = time_s >= kStartS + begin_s && time_s < kStartS + end_s;
    return is_in ? distortion(time_s, value) : device::Reading{.value = value};
  };
}

}  // namespace gputally::testing
