#pragma once

#include "base/time.hpp"
#include "model/job_table.hpp"

/// Rules for two records that have the same id.
namespace gputally {

/// Whether a record is from a plain table, whose ids may be mere names.
bool is_from_plain_table(const JobTable& table, const Job& job);

/// Whether they are of different jobs, whatever their times say.
bool are_different_jobs(const JobTable& table, const Job& a, const Job& b);

/// Whether `record` is step `123.0` of `job`, whose id a spreadsheet has saved as `123`.
bool is_step_of(const JobTable& table, const Job& job, const Job& record);

/// Whether they describe one attempt, perhaps at different stages of its life.
bool is_same_attempt(const Job& a, const Job& b);

/// Whether they are parts of one run that `sacct --truncate` cut at the edges of two exports.
bool are_pieces_of_one_run(const Job& a, const Job& b);

/// Whether they are one attempt whose times were read in two different zones.
bool differ_by_a_zone(const Job& a, const Job& b);

/// Whether they are one run that began in the hour that repeats, which only its end could tell.
bool differ_by_the_repeated_hour(const Job& a, const Job& b, const TimeZone& zone);

/// Of two that differ by a zone, whether the second could as well be a later run or piece.
bool may_be_two_runs(const Job& a, const Job& b);

/// `job` with its times moved into the zone that `anchor` was read in.
Job aligned_with(const Job& anchor, Job job);

/// The later stage of the two, with what only the other knows filled in.
Job merged(const Job& a, const Job& b);

/// The run from the first piece's start to the last one's end.
Job joined(const Job& a, const Job& b);

}  // namespace gputally
