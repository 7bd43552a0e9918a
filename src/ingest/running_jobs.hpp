#pragma once

#include "base/time.hpp"
#include "model/job_table.hpp"

/// A running job's end is lost if later exports of its cluster do not mention it.
namespace gputally {

/// Counts running jobs up to `as_of_s`, in place of the elapsed time that was recorded, unless
/// their end is lost.
void count_running_jobs_until(JobTable& table, double as_of_s);

/// Warns of the GPU jobs that were last seen running in `window`, and whose end is lost.
void warn_of_lost_ends(JobTable& table, Period window);

}  // namespace gputally
