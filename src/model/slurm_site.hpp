#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"
#include "model/site.hpp"

namespace gputally {

/// Times, as periods in order of which no two meet.
class PeriodSet {
 public:
  PeriodSet() = default;
  explicit PeriodSet(Period period) { add(period); }

  void add(Period period);
  void add(const PeriodSet& other);
  [[nodiscard]] PeriodSet without(const PeriodSet& other) const;
  [[nodiscard]] PeriodSet within(Period window) const;

  [[nodiscard]] bool empty() const { return periods_.empty(); }
  [[nodiscard]] const std::vector<Period>& periods() const { return periods_; }

 private:
  std::vector<Period> periods_;
};

/// What Slurm has told of one cluster.
struct SlurmSite {
  std::string cluster;
  /// When sacct was asked about.
  PeriodSet asked;
  /// The part of that for which `PrivateData` hid no jobs.
  PeriodSet with_all_jobs;
  /// The part for which its events were told. Elsewhere outages are unknown, and pools a guess.
  PeriodSet with_events;
  /// Both are dated at both ends. A time that is known to have had no GPUs has a pool of none.
  std::vector<GpuPool> pools;
  std::vector<Outage> outages;

  /// Lengthens an equal pool that it adjoins, if there is one.
  void add(GpuPool pool);
  /// Takes in a later answer. Its outages win, since those that lasted have ended. Its pools do
  /// not, since sinfo knows only today's nodes.
  void update(const SlurmSite& later);
};

}  // namespace gputally
