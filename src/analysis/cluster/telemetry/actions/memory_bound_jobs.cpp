#include <fmt/format.h>

#include "analysis/cluster/findings/wording.hpp"
#include "analysis/cluster/telemetry/actions/evidence.hpp"
#include "analysis/cluster/telemetry/actions/job_action.hpp"
#include "analysis/cluster/telemetry/actions/phrases.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"

namespace gputally::actions {
namespace {

double size_gpu_s(const ClusterContext& context, const JobUse& use) {
  const auto load = light_load(context, use);
  return load && load->is_memory_heavy() ? load->gpu_s : 0;
}

Advice advise(const ClusterContext& context, const JobUse& use) {
  const LightLoad load = *light_load(context, use);
  Advice advice{.symptom = fmt::format(
                    "filled {} of {} GiB, at {} utilisation", readable_number(load.peak_memory_gib),
                    readable_number(load.memory_gib), readable_share(load.util_pct / 100))};
  if (is_pod(context, *use.job)) {
    const std::string_view space = context.table().symbols[use.job->account];
    advice.remedy =
        "It needs the memory, so give the GPU more to do: batch requests, run fewer "
        "replicas, or see whether the pod is short of CPU.";
    advice.line = "kubectl top pod --containers --namespace=" +
                  shell_quoted(findings::shown(context, Names::Kind::kAccount, space));
  } else {
    advice.remedy =
        "It needs the memory, so find what the GPU waits for. Put this in front of the "
        "program to profile half a minute.";
    advice.line = "gputally profile record --delay 600 --duration 30 --";
  }
  return advice;
}

}  // namespace

constexpr JobAction kMemoryBoundJobs{
    .id = "memory-bound-jobs",
    .title = "Jobs fill their GPUs' memory but compute little",
    .assumption =
        "They would not fit a slice or half a GPU, so no GPU-hours count as freed. Some "
        "frameworks reserve most of the memory whether they need it or not.",
    .frees_gpus = false,
    .size_gpu_s = size_gpu_s,
    .advise = advise};

}  // namespace gputally::actions
