#pragma once

#include <optional>

#include "analysis/cluster/periods.hpp"
#include "model/export_times.hpp"
#include "model/job_table.hpp"

/// When an attempt ran and when it waited, as every analysis must take them.
namespace gputally {

/// Missing unless its place in time and its length are known.
inline std::optional<Period> run_of(const Job& job) {
  if (!job.placed_s() || !job.run_s) return std::nullopt;
  return Period{.begin_s = *job.placed_s(), .end_s = *job.placed_s() + *job.run_s};
}

/// When nothing but the scheduler kept it from running. It has no end if it waits still.
inline std::optional<Period> waiting_of(const Job& job, const JobTable& table,
                                        const WaitEnds& wait_ends) {
  if (job.started) {
    if (!job.wait_s || !job.start_s) return std::nullopt;
    return between(job.start_s - job.wait_s, job.start_s);
  }
  const Maybe<> begin_s =
      table.inputs[job.input].extent.tells_eligible ? job.eligible_s : job.submit_s;
  const Maybe<> end_s = wait_ends.of(job);
  if (!begin_s || (!end_s && job.state != State::kPending)) return std::nullopt;
  return between(begin_s, end_s);
}

}  // namespace gputally
