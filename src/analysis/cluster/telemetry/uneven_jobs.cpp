#include "analysis/cluster/telemetry/uneven_jobs.hpp"

#include <algorithm>
#include <cstddef>
#include <map>

#include "analysis/cluster/telemetry/exact_sum.hpp"

namespace gputally {
namespace {

/// A job's part on one of its nodes.
struct Placement {
  Hold* hold = nullptr;
  double gpus = 0;
  /// The most GPUs at work there that no other job accounts for, and at least one.
  double needed_gpus = 0;
};

bool is_spread(const Hold* hold) { return hold->share < 1; }

bool works_in(const Device& device, Period period) {
  const auto middle_s = [](const Stretch& stretch) {
    return (stretch.period.begin_s + stretch.period.end_s) / 2;
  };
  const std::span stretches(
      std::ranges::lower_bound(device.stretches, period.begin_s, {}, middle_s),
      std::ranges::lower_bound(device.stretches, period.end_s, {}, middle_s));
  double active_s = 0;
  for (const Stretch& stretch : stretches) active_s += stretch.usage.active_s();
  // Less may be a reading that holds over from the job before.
  return active_s > 2 * device.interval_s.value_or(0);
}

/// The highest of a series since any earlier time.
class RecentPeaks {
 public:
  /// Times must rise.
  void add(double time_s, double value) {
    while (!peaks_.empty() && peaks_.back().value <= value) peaks_.pop_back();
    peaks_.push_back({.time_s = time_s, .value = value});
  }
  /// Something must have been added at that time or after it.
  [[nodiscard]] double highest_since(double time_s) const {
    return std::ranges::lower_bound(peaks_, time_s, {}, &Entry::time_s)->value;
  }

 private:
  struct Entry {
    double time_s;
    double value;
  };

  /// Each is higher than all that came after it.
  std::vector<Entry> peaks_;
};

/// Of the jobs that have other nodes too.
std::vector<Placement> placements_on(std::span<Hold> holds,
                                     std::span<const Device* const> devices) {
  std::vector<Placement> placements;
  ExactSum held_gpus;
  std::ptrdiff_t spread_holds = 0;
  RecentPeaks stray_gpus;
  sweep_holds(holds, [&](const HoldStep& step) {
    for (const Hold* hold : step.ended) {
      held_gpus.add(-hold->gpus());
      if (!is_spread(hold)) continue;
      const double working_gpus = hold->gpus() + stray_gpus.highest_since(hold->period.begin_s);
      placements.push_back({.hold = &holds[static_cast<std::size_t>(hold - holds.data())],
                            .gpus = hold->gpus(),
                            .needed_gpus = std::max(1.0, working_gpus)});
    }
    for (const Hold* hold : step.begun) held_gpus.add(hold->gpus());
    spread_holds +=
        std::ranges::count_if(step.begun, is_spread) - std::ranges::count_if(step.ended, is_spread);
    if (spread_holds == 0) return;
    const auto working_gpus = static_cast<double>(std::ranges::count_if(
        devices, [&](const Device* device) { return works_in(*device, step.period); }));
    stray_gpus.add(step.period.begin_s, working_gpus - held_gpus.value());
  });
  return placements;
}

void move_gpus(const Job& job, std::span<Placement> placements) {
  auto giver = placements.begin();
  for (Placement& taker : placements) {
    while (taker.gpus < taker.needed_gpus && giver != placements.end()) {
      const double spare_gpus = giver->gpus - giver->needed_gpus;
      if (spare_gpus <= 0) {
        ++giver;
        continue;
      }
      const double lacking_gpus = taker.needed_gpus - taker.gpus;
      taker.gpus = spare_gpus < lacking_gpus ? taker.gpus + spare_gpus : taker.needed_gpus;
      giver->gpus = std::max(giver->needed_gpus, giver->gpus - lacking_gpus);
      taker.hold->share = taker.gpus / *job.gpus;
      giver->hold->share = giver->gpus / *job.gpus;
    }
  }
}

}  // namespace

void move_shares_to_work(std::span<std::vector<Hold>> holds,
                         std::span<const std::vector<const Device*>> devices) {
  std::map<const Job*, std::vector<Placement>> by_job;
  for (std::size_t node = 0; node < holds.size(); ++node) {
    for (const Placement& placement : placements_on(holds[node], devices[node])) {
      by_job[placement.hold->job].push_back(placement);
    }
  }
  for (auto& [job, placements] : by_job) move_gpus(*job, placements);
}

}  // namespace gputally
