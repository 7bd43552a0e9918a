#include "ingest/host_gatherer.hpp"

#include <ranges>
#include <utility>

namespace gputally {

void HostGatherer::add(const HostRow& row, std::size_t first_job) {
  if (row.job) {
    close();
    job_ = row;
    job_->job = first_job + *row.job;
    return;
  }
  const Job* job = job_ ? &table_.jobs[*job_->job] : nullptr;
  if (job == nullptr || table_.id_of(*job) != row.job_id || row.start_s > job->end_s ||
      row.start_s + row.seconds < job->start_s) {
    parted_ids_.insert(row.job_id);
  } else {
    steps_.push_back(row);
  }
}

void HostGatherer::close() {
  if (job_ && table_.jobs[*job_->job].started) {
    const Job& job = table_.jobs[*job_->job];
    HostUse use = sum_up_host_rows(*job_, steps_);
    use.cluster = table_.symbols[job.cluster];
    use.job_id = table_.id_of(job);
    use.start_s = job.start_s;
    // Slurm records a step's use only when it ends.
    if (!is_unfinished(job.state)) uses_.push_back(std::move(use));
  }
  job_.reset();
  steps_.clear();
}

void HostGatherer::finish() {
  close();
  for (HostUse& use : uses_ | std::views::drop(first_use_)) {
    if (parted_ids_.contains(use.job_id)) use.is_memory_whole = false;
  }
}

}  // namespace gputally
