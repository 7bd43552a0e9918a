#include "analysis/cluster/telemetry/actions/phrases.hpp"

#include <cmath>

#include <fmt/format.h>

#include "analysis/cluster/findings/wording.hpp"
#include "model/gpu_request.hpp"
#include "model/host_list.hpp"

namespace gputally::actions {

using findings::shown;

bool is_pod(const ClusterContext& context, const Job& job) {
  return context.table().is_from_labels && job.account != kNoSymbol;
}

bool is_on_one_node(const ClusterContext& context, const Job& job) {
  const std::string_view nodes = context.table().symbols[job.nodes];
  return nodes.empty() ? job.node_count == 1.0F : is_one_host(nodes);
}

std::string workload_name(const ClusterContext& context, const Job& job) {
  const JobTable& table = context.table();
  if (is_pod(context, job)) {
    return fmt::format("{}/{}", shown(context, Names::Kind::kAccount, table.symbols[job.account]),
                       shown(context, Names::Kind::kJobName, table.symbols[job.name]));
  }
  if (job.user != kNoSymbol) return findings::series_name(context, job);
  return job.name != kNoSymbol ? shown(context, Names::Kind::kJobName, table.symbols[job.name])
                               : "job " + shown(context, Names::Kind::kJobId, table.id_of(job));
}

std::string request_line(const ClusterContext& context, const Job& job, double gpus) {
  const std::int64_t count = std::llround(std::ceil(gpus));
  if (is_pod(context, job))
    return fmt::format("resources: {{limits: {{nvidia.com/gpu: {}}}}}", count);
  return "#SBATCH " + gpu_request(count, !is_on_one_node(context, job));
}

}  // namespace gputally::actions
