#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <optional>
#include <vector>

#include "analysis/job/job_use.hpp"
#include "model/metrics.hpp"
#include "model/site.hpp"
#include "model/usage_summary.hpp"

namespace gputally::job {

/// One round of a device's readings.
struct Reading {
  /// Since the run began.
  double time_s = 0;
  std::array<Maybe<>, kMetricCount> values;
  std::optional<std::bitset<kBrakeCount>> brakes;

  [[nodiscard]] Maybe<> operator[](Metric metric) const { return values[index_of(metric)]; }
};

/// Sums up one device's readings in a fixed amount of memory. As in a report, a reading holds until
/// the next, short of a gap.
class DeviceTally {
 public:
  static constexpr std::size_t kMostMoments = 512;

  DeviceTally(double interval_s, double share);

  /// In rising time. A reading from before the run holds from its start.
  void add(const Reading& reading, const Thresholds& thresholds);
  [[nodiscard]] Behaviour finish(double begin_unix_s, double elapsed_s);

 private:
  struct Bucket {
    TimeMean power_w;
    TimeMean util_pct;
    TimeMean memory_mib;
  };

  [[nodiscard]] Maybe<> util_pct() const;
  [[nodiscard]] Activity activity(const Thresholds& thresholds) const;
  void hold_until(double time_s);
  void hold_activity(double from_s, double to_s);
  void draw(double from_s, double to_s);
  [[nodiscard]] TimeSplit split() const;

  double longest_hold_s_;
  double share_;
  /// Utilisation, power and memory are of the last round; the rest are the last that were read.
  Reading held_;
  Activity activity_ = Activity::kUnknown;
  Behaviour peaks_;
  UsageSummary usage_;
  double longest_pause_s_ = 0;
  TimeMean util_pct_;
  TimeMean active_util_pct_;
  TimeMean sm_active_pct_;
  double bucket_s_;
  std::vector<Bucket> buckets_;
};

/// At most `most` moments, each the mean of some neighbours.
std::vector<Moment> coarsened(const std::vector<Moment>& timeline, std::size_t most);

}  // namespace gputally::job
