#pragma once

#include "base/time.hpp"
#include "model/job_table.hpp"

namespace gputally {

/// The last moment of which an input's records tell.
inline Maybe<> last_told_s(const InputReport& input) {
  const Extent& extent = input.extent;
  return greatest(greatest(extent.taken_s, extent.last_end_s),
                  greatest(extent.last_start_s, extent.last_arrival_s));
}

/// Exports that end no further apart are taken to be of one time.
inline constexpr double kExportSlackSeconds = 12 * kHour;

/// Up to when the attempts that never started are known to have waited.
class WaitEnds {
 public:
  explicit WaitEnds(const JobTable& table) : table_(table) {
    for (const InputReport& input : table.inputs)
      latest_s_ = greatest(latest_s_, last_told_s(input));
  }

  /// Missing if it waits still. One that the later exports lack, as after a night without any,
  /// would otherwise wait for years.
  [[nodiscard]] Maybe<> of(const Job& job) const {
    if (job.state != State::kPending) return job.end_s;
    const Maybe<> told_s = last_told_s(table_.inputs[job.input]);
    return latest_s_ - told_s > kExportSlackSeconds ? told_s : Maybe<>{};
  }

 private:
  const JobTable& table_;
  Maybe<> latest_s_;
};

}  // namespace gputally
