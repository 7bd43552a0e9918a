#pragma once

#include <string>

#include "analysis/cluster/context.hpp"

/// What the actions' texts share. Users' text in them has passed `Names::show`.
namespace gputally::actions {

/// Whether advice about it is in Kubernetes' terms. Its account is then its namespace.
bool is_pod(const ClusterContext& context, const Job& job);

/// False if that is not known.
bool is_on_one_node(const ClusterContext& context, const Job& job);

/// `ada's train`, `vision/train` for a pod, or `job 123` where nothing else is known.
std::string workload_name(const ClusterContext& context, const Job& job);

/// The line of a batch script or a manifest that asks for so many GPUs.
std::string request_line(const ClusterContext& context, const Job& job, double gpus);

}  // namespace gputally::actions
