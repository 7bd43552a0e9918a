#include "ingest/running_jobs.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "ingest/job_records.hpp"
#include "model/export_times.hpp"

namespace gputally {
namespace {

class LostEnds {
 public:
  explicit LostEnds(const JobTable& table) : latest_s_by_cluster_(table.symbols.size()) {
    for (const InputReport& input : table.inputs) told_s_by_input_.push_back(last_told_s(input));
    for (const Job& job : table.jobs) {
      Maybe<>& latest_s = latest_s_by_cluster_[job.cluster];
      latest_s = greatest(latest_s, told_s_by_input_[job.input]);
    }
  }

  [[nodiscard]] bool include(const Job& job) const {
    return latest_s_by_cluster_[job.cluster] - told_s_by_input_[job.input] > kExportSlackSeconds;
  }

 private:
  std::vector<Maybe<>> told_s_by_input_;
  std::vector<Maybe<>> latest_s_by_cluster_;
};

}  // namespace

void count_running_jobs_until(JobTable& table, double as_of_s) {
  const LostEnds lost(table);
  for (Job& job : table.jobs) {
    if (!is_running(job) || !job.start_s) continue;
    if (lost.include(job) && job.start_s + job.run_s < as_of_s) continue;
    job.run_s = std::max(0.0, as_of_s - *job.start_s);
    table.inputs[job.input].extent.taken_s = table.as_of_s = as_of_s;
  }
}

void warn_of_lost_ends(JobTable& table, Period window) {
  if (!table.as_of_s || table.inputs.size() < 2 || table.clock != Clock::kUnix) return;
  const LostEnds lost(table);
  std::int64_t count = 0;
  Maybe<> first_s;
  for (const Job& job : table.jobs) {
    if (!is_running(job) || !job.uses_gpus() || !lost.include(job)) continue;
    const Maybe<> seen_s = job.start_s + job.run_s;
    if (!(seen_s >= window.begin_s && seen_s < window.end_s)) continue;
    ++count;
    first_s = least(first_s, seen_s);
  }
  if (count == 0) return;
  table.notices.push_back(
      {.id = "ends-never-exported",
       .level = Notice::Level::kWarning,
       .text = fmt::format("Later exports lack {} that an earlier one shows running, so only the "
                           "hours up to that one are counted. The first was last seen at {}.",
                           counted(count, "GPU attempt"), TimeZone().iso(*first_s)),
       .remedy = "An export may be missing, or have been made without -D. Add one that begins at "
                 "that time."});
}

}  // namespace gputally
