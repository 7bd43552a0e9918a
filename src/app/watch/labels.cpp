#include "app/watch/labels.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "app/measuring/stable_hash.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "report/watch/outputs.hpp"

namespace gputally::watch {
namespace {

constexpr std::size_t kMostLabels = 32;
constexpr std::size_t kMostLabelBytes = 256;
constexpr const char* kDeviceSet = "device_set";

void check_label(std::string_view text) {
  std::string_view value = text;
  const std::string_view name = take_until(value, '=');
  const auto is_of_name = [](char c) { return is_alphanumeric(c) || c == '_'; };
  if (!contains(text, "=") || name.empty() || !is_letter(name.front()) ||
      !std::ranges::all_of(name, is_of_name) || text.size() > kMostLabelBytes) {
    throw UsageError(fmt::format("'{}' is no label", excerpt(text)),
                     fmt::format("Write it as in team=vision, in at most {} bytes. A name begins "
                                 "with a letter, and has only letters, digits and _.",
                                 kMostLabelBytes));
  }
  if (is_own_label(lower(name)) || name == kDeviceSet) {
    throw UsageError(fmt::format("gputally sets the label '{}' itself", name),
                     "Choose another name.");
  }
}

}  // namespace

Labels labels_of(const std::optional<launch::SlurmJob>& job,
                 const std::vector<std::string>& given) {
  if (given.size() > kMostLabels)
    throw UsageError("there are too many labels", fmt::format("Give at most {}.", kMostLabels));
  Labels labels;
  if (job) {
    // dcgm-exporter calls the job `hpc_job` too. Prometheus keeps `job` for itself.
    labels = {{"hpc_job", job->id},          {"hpc_job_name", job->name},
              {"hpc_user", job->user},       {"hpc_account", job->account},
              {"hpc_cluster", job->cluster}, {"hpc_partition", job->partition}};
  }
  for (std::string_view text : given) {
    check_label(text);
    const std::string name(take_until(text, '='));
    labels[name] = text;
  }
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  for (auto& [name, value] : labels) value = to_clean_utf8(value.substr(0, kMostLabelBytes));
  return labels;
}

Labels grouping_key(Labels labels, const std::string& node,
                    const std::vector<DeviceInfo>& devices) {
  // Under Slurm's cgroups, every task's GPU can have the index 0.
  std::string all;
  for (const DeviceInfo& device : devices) all += device.uuid + device.note + '\n';
  labels.emplace(kDeviceSet, stable_hash(all));
  labels.emplace("instance", node);
  return labels;
}

}  // namespace gputally::watch
