#include "analysis/cluster/telemetry/actions/use_tally.hpp"

#include <fmt/format.h>

#include "analysis/cluster/findings/wording.hpp"
#include "analysis/cluster/telemetry/actions/phrases.hpp"
#include "base/figures.hpp"

namespace gputally::actions {

void UseTally::add(const JobUse& use, double gpu_s) {
  const Job& job = *use.job;
  // A job without a name is a workload of its own.
  const std::array key{job.user != kNoSymbol ? job.user : job.account, job.name,
                       job.name != kNoSymbol ? 0 : job.id};
  tally_.add(job, workloads_.try_emplace(key, workloads_.size()).first->second, gpu_s);
  uses_.emplace(&job, &use);
  if (use.basis == Basis::kApportioned) apportioned_gpu_s_ += gpu_s;
  if (use.basis == Basis::kModelled) modelled_gpu_s_ += gpu_s;
}

const JobUse& UseTally::example() const {
  return *uses_.at(tally_.largest_sources().front().largest_job);
}

std::string UseTally::sources_text() const {
  return findings::largest_sources_text(context_, tally_, workload_name);
}

std::string UseTally::basis_text() const {
  std::string text;
  if (apportioned_gpu_s_ > 0) {
    text += fmt::format(
        " Of these hours, {} are apportioned: the job held part of a node, whose "
        "busiest GPUs were taken for its own.",
        readable_share(apportioned_gpu_s_ / gpu_s()));
  }
  if (modelled_gpu_s_ > 0) {
    text += fmt::format(" Of these hours, {} are modelled from means over whole jobs.",
                        readable_share(modelled_gpu_s_ / gpu_s()));
  }
  return text;
}

}  // namespace gputally::actions
