#include "launch/slurm_job.hpp"

#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include <fmt/format.h>

#include "base/system.hpp"
#include "base/text.hpp"
#include "model/host_list.hpp"

namespace gputally::launch {
namespace {

/// The batch, external and interactive steps have numbers just under 2^32.
constexpr std::int64_t kLargestNumber = 1'000'000'000;
constexpr std::size_t kLongestText = 200;

std::optional<int> number_in(std::string_view text) {
  const auto number = parse_digits(text);
  if (!number || *number > kLargestNumber) return std::nullopt;
  return static_cast<int>(*number);
}

class Variables {
 public:
  explicit Variables(const Environment& environment) : environment_(environment) {}

  /// The first that is set.
  [[nodiscard]] std::string whole(std::initializer_list<const char*> names) const {
    for (const char* name : names) {
      if (const auto value = environment_(name); value && !value->empty()) return *value;
    }
    return {};
  }
  [[nodiscard]] std::string text(std::initializer_list<const char*> names) const {
    return excerpt(whole(names), kLongestText);
  }
  [[nodiscard]] int number(std::initializer_list<const char*> names, int least) const {
    return std::max(least, number_in(whole(names)).value_or(least));
  }

 private:
  const Environment& environment_;
};

bool lacks_this_host(std::string_view node_list) {
  const auto without_domain = [](std::string_view name) { return take_until(name, '.'); };
  const std::string own = host_name();
  bool is_listed = node_list.empty();
  for_each_host(node_list, [&](std::string_view node) {
    is_listed = is_listed || without_domain(node) == without_domain(own);
  });
  return !is_listed;
}

void read_step(const Variables& variables, SlurmJob& job) {
  job.node_list = variables.whole({"SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST"});
  job.nodes = variables.number({"SLURM_STEP_NUM_NODES", "SLURM_NNODES", "SLURM_JOB_NUM_NODES"}, 1);
  job.rank = variables.number({"SLURM_PROCID"}, 0);
  job.ranks = variables.number({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}, job.nodes);
}

}  // namespace

std::string SlurmJob::step_key() const {
  std::string key;
  for (const std::string& part : {cluster, id, instance}) {
    if (!part.empty()) key += safe_in_file_name(part) + '_';
  }
  return fmt::format("{}r{}_{}", key, restarts, step.empty() ? "batch" : 's' + step);
}

std::optional<SlurmJob> slurm_job() { return slurm_job(environment_variable); }

std::optional<SlurmJob> slurm_job(const Environment& environment) {
  const Variables variables(environment);
  SlurmJob job{.cluster = variables.text({"SLURM_CLUSTER_NAME"}),
               .id = variables.text({"SLURM_JOB_ID", "SLURM_JOBID"}),
               .instance = variables.text({"SLURM_JOB_SLUID", "SLURM_JOB_START_TIME"}),
               .restarts = variables.number({"SLURM_RESTART_COUNT", "SLURM_JOB_RESTART_COUNT"}, 0),
               .name = variables.text({"SLURM_JOB_NAME"}),
               .user = variables.text({"SLURM_JOB_USER"}),
               .account = variables.text({"SLURM_JOB_ACCOUNT"}),
               .partition = variables.text({"SLURM_JOB_PARTITION"}),
               .job_nodes = variables.number({"SLURM_JOB_NUM_NODES", "SLURM_NNODES"}, 1)};
  if (job.id.empty()) return std::nullopt;
  job.is_off_its_nodes = variables.whole({"SLURMD_NODENAME"}).empty() &&
                         lacks_this_host(variables.whole({"SLURM_JOB_NODELIST"}));
  const std::string array = variables.text({"SLURM_ARRAY_JOB_ID"});
  const std::string task = variables.text({"SLURM_ARRAY_TASK_ID"});
  job.shown_id = array.empty() || task.empty() ? job.id : fmt::format("{}_{}", array, task);
  if (const auto step = number_in(variables.whole({"SLURM_STEP_ID", "SLURM_STEPID"}))) {
    job.step = std::to_string(*step);
    read_step(variables, job);
  }
  return job;
}

std::string node_name() {
  const std::string name = environment_variable("SLURMD_NODENAME").value_or("");
  return excerpt(name.empty() ? host_name() : name, kLongestText);
}

std::string safe_in_file_name(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    if (is_alphanumeric(c) || c == '-' || (c == '.' && !safe.empty())) {
      safe += c;
    } else {
      safe += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return safe;
}

}  // namespace gputally::launch
