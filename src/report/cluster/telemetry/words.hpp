#pragma once

#include <algorithm>

#include "analysis/cluster/context.hpp"

namespace gputally::readings {

/// What the people who run this cluster call things.
struct Words {
  const char* job = "job";
  const char* job_label = "Job";
  const char* account = "account";
  const char* account_label = "Account";
};

inline Words words_of(const ClusterContext& context) {
  const auto is_pod = [](const Owner& owner) { return owner.job.empty() && !owner.pod.empty(); };
  if (!context.table().is_from_labels || context.telemetry == nullptr ||
      std::ranges::none_of(context.telemetry->owners, is_pod)) {
    return {};
  }
  return {.job = "pod", .job_label = "Pod", .account = "namespace", .account_label = "Namespace"};
}

}  // namespace gputally::readings
