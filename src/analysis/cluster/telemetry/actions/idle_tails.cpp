#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/cluster/telemetry/actions/evidence.hpp"
#include "analysis/cluster/telemetry/actions/job_action.hpp"
#include "analysis/cluster/telemetry/actions/phrases.hpp"
#include "analysis/cluster/time_limits.hpp"
#include "base/text.hpp"
#include "model/gpu_request.hpp"

namespace gputally::actions {
namespace {

constexpr double kMargin = 1.25;

double size_gpu_s(const ClusterContext& context, const JobUse& use) {
  return lasting(context, use, Part::kTail).gpu_s;
}

/// A limit that leaves room for the work of every GPU; missing if it would not shorten the job.
Maybe<> fitting_limit_s(const JobUse& use) {
  Maybe<> tail_s;
  for (const GpuUse& gpu : use.gpus) {
    if (gpu.split.active_s() > 0) tail_s = least(tail_s, closing_idle_s(gpu.usage));
  }
  const Maybe<> work_s = use.job->run_s - tail_s;
  if (!work_s) return {};
  const double limit_s = time_limit_for(*work_s, kMargin);
  return limit_s < use.job->run_s ? limit_s : Maybe<>{};
}

Advice advise_pod(const ClusterContext& context, const JobUse& use) {
  if (const Maybe<> limit_s = fitting_limit_s(use)) {
    return {.remedy =
                "Run work that ends as a Job, with a deadline that fits its longest run, and "
                "scale an idle service to zero.",
            .line = fmt::format("activeDeadlineSeconds: {}", std::llround(*limit_s))};
  }
  return {.remedy = "Let the pod exit with its GPU work, and give the rest a pod without GPUs.",
          .line = request_line(context, *use.job, 0)};
}

Advice advise_slurm_job(const ClusterContext& context, const JobUse& use) {
  const Job& job = *use.job;
  const Maybe<> limit_s = fitting_limit_s(use);
  const std::string limit = slurm_duration(std::llround(limit_s.value_or(0)));
  if (limit_s && job.launch == Launch::kInteractive) {
    return {.remedy = "Leave the session when the work is done, and give it a limit.",
            .line = fmt::format("salloc {} --time={}",
                                gpu_request(std::llround(std::ceil(job.gpus.value_or(1))),
                                            !is_on_one_node(context, job)),
                                limit)};
  }
  // A job that ended by itself was doing something, which a limit would cut short.
  if (limit_s && job.state != State::kCompleted) {
    return {.remedy =
                "Let the script exit with its GPU work. This limit fits that run; raise it if "
                "others need longer.",
            .line = "#SBATCH --time=" + limit};
  }
  return {.remedy = "End the script with its GPU work, and submit the rest as a job without GPUs.",
          .line = "sbatch --dependency=afterok:$SLURM_JOB_ID --gres=gpu:0 rest.sh"};
}

Advice advise(const ClusterContext& context, const JobUse& use) {
  const Lasting tails = lasting(context, use, Part::kTail);
  Advice advice =
      is_pod(context, *use.job) ? advise_pod(context, use) : advise_slurm_job(context, use);
  advice.symptom =
      fmt::format("kept {} for {} after the last work", counted(std::llround(tails.gpus), "GPU"),
                  readable_duration(tails.gpu_s / tails.gpus));
  return advice;
}

}  // namespace

constexpr JobAction kIdleTails{
    .id = "idle-tails",
    .title = "Jobs keep their GPUs long after the work has ended",
    .assumption =
        "Nothing after a GPU's last work needed that GPU. The whole tail counts. A job that goes "
        "on is taken to have finished its work.",
    .size_gpu_s = size_gpu_s,
    .advise = advise};

}  // namespace gputally::actions
