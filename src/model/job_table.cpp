#include "model/job_table.hpp"

#include <algorithm>

namespace gputally {

void Extent::add(const Job& job) {
  if (const Maybe<> arrival_s = job.submit_s.or_else(job.start_s)) {
    first_arrival_s = least(first_arrival_s, arrival_s);
    last_arrival_s = greatest(last_arrival_s, arrival_s);
    ++arrivals;
  }
  tells_eligible |= static_cast<bool>(job.eligible_s);
  first_start_s = least(first_start_s, job.start_s);
  last_start_s = greatest(last_start_s, job.start_s);
  if (job.end_s) {
    first_end_s = least(first_end_s, job.end_s);
    last_end_s = greatest(last_end_s, job.end_s);
    ++ends;
  } else if (is_unfinished(job.state)) {
    taken_s = greatest(taken_s, job.start_s + job.run_s);
  }
}

bool has_notice(const JobTable& table, std::string_view id) {
  return std::ranges::find(table.notices, id, &Notice::id) != table.notices.end();
}

}  // namespace gputally
