#pragma once

#include "model/job_table.hpp"

/// What is said of inputs, whether they hold jobs or samples.
namespace gputally {

/// Fails with the first input that has rejected rows. For when nothing could be read, since a
/// report of nothing would then be a wrong answer.
void refuse_if_rows_were_rejected(const JobTable& table);

/// Adds the notice unless it is there.
void note_times_read_as_utc(JobTable& table);

}  // namespace gputally
