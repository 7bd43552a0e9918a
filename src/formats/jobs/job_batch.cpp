#include "formats/jobs/job_batch.hpp"

#include "base/text.hpp"

namespace gputally {

void StepFacts::apply_to(Job& job) const {
  // Notebooks are often submitted as batch scripts, so a batch step overrules nothing.
  if (launch == Launch::kInteractive || job.launch == Launch::kUnknown) job.launch = launch;
}

void JobBatch::add_step(std::string_view job_id, const StepFacts& facts) {
  ++steps;
  if (jobs.empty()) {
    leading_steps.push_back({.job_id = std::string(job_id), .facts = facts});
  } else if (same_text(ids[jobs.back().id], job_id)) {
    facts.apply_to(jobs.back());
  }
}

void JobBatch::reject(std::string_view reason) {
  ++rejected;
  if (first_rejected.size() == kRejectedRowsKept) return;
  constexpr std::size_t kExcerptBytes = 100;
  first_rejected.push_back({.line = line,
                            .reason = std::string(reason),
                            .excerpt = excerpt(trim(record), kExcerptBytes)});
}

void JobBatch::clear() {
  jobs.clear();
  ids.clear();
  leading_steps.clear();
  using_steps.clear();
  reported_use.clear();
  host_rows.clear();
  lines = steps = figure_rows = rejected = shared_records = 0;
  disputed_gpu_s = 0;
  first_rejected.clear();
  oddities = {};
}

void JobBatch::forget_symbols() {
  symbols.clear();
  recent = {};
}

}  // namespace gputally
