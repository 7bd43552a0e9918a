#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/cluster/telemetry/actions/evidence.hpp"
#include "analysis/cluster/telemetry/join.hpp"
#include "base/figures.hpp"
#include "model/host_use.hpp"

namespace gputally::review {

/// With this much of a run seen, the rest is taken to be like it.
inline constexpr double kWatchedShare = 0.9;

/// To two decimals, so that a job that slept reads 0.
inline std::string cpus_in_words(Maybe<> cpus) {
  return readable_number(cpus ? std::round(*cpus * 100) / 100 : cpus);
}

/// One GPU of a run or, from Slurm's accounting, the mean of all of them.
struct GpuSeen {
  std::string node;
  /// Empty if unknown.
  std::string index;
  std::string model;
  /// The GPUs that it stands for.
  double count = 1;
  /// A mean has no phases, and leaves this empty.
  TimeSplit split;
  double observed_s = 0;
  double metered_s = 0;
  double longest_stall_s = 0;
  Maybe<> util_pct;
  Maybe<> active_util_pct;
  Maybe<> sm_active_pct;
  Maybe<> peak_memory_mib;
  Maybe<> memory_mib;
  Maybe<> mean_power_w;
  Maybe<> energy_j;
  bool has_worked = false;
  /// Whether enough was seen to show that it never worked.
  bool is_unused = false;
};

/// What one source tells of a run's GPUs.
struct Observation {
  /// Such as `Jobstats`; empty if there is none.
  std::string source;
  Basis basis = Basis::kModelled;
  /// Of its means, peaks and energy, which a store can only apportion at a run's edges.
  Basis sums_basis = Basis::kModelled;
  TimeSplit split;
  std::vector<GpuSeen> gpus;
  std::optional<actions::LightLoad> light_load;

  [[nodiscard]] bool is_sampled() const { return basis != Basis::kModelled; }
  [[nodiscard]] bool is_watched() const {
    return split.observed_s() > 0 && split.observed_s() >= kWatchedShare * split.total_s();
  }
};

/// One attempt, with all that is known of it.
struct Run {
  const Job* job = nullptr;
  std::string_view id;
  /// Empty where accounting tells nothing.
  HostUse host;
  Observation seen;
  /// If not, the busiest GPUs of its node may be another job's, and are not shown as its own.
  bool are_neighbours_known = true;
  /// Whether its node had samples that could be of other jobs as well.
  bool is_among_others = false;
  /// As in `Subject`.
  bool has_incomplete_siblings = false;
  /// The most that any source suggests for one node, even one that was set aside.
  double gpus_at_work = 0;

  [[nodiscard]] Maybe<> gpu_s() const { return job->started ? job->gpus * job->run_s : 0.0; }
  [[nodiscard]] double nodes() const { return std::max(1.0F, job->node_count.value_or(1)); }
  /// As asked for, on each node.
  [[nodiscard]] Maybe<> memory_mib() const {
    return job->memory_mib > 0.0F ? job->memory_mib.widened() / nodes() : Maybe<>{};
  }
  [[nodiscard]] Maybe<> busy_cpus() const { return host.cpu_s / job->run_s; }
  [[nodiscard]] bool ran_out_of_memory() const {
    return job->state == State::kOutOfMemory || host.ran_out_of_memory;
  }
};

std::vector<Run> runs_of(std::span<const Job* const> jobs, const JobTable& table,
                         const HostUses& hosts);

struct Origin {
  std::string_view name;
  Basis sums_basis = Basis::kMeasured;
};

/// Gives each run what the context's samples, or else other tools' figures, tell of it, unless it
/// has something better. Sources are never added up, so one that repeats another doubles nothing.
void observe(const ClusterContext& context, Origin origin, std::span<Run* const> runs);

}  // namespace gputally::review
