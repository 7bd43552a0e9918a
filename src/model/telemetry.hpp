#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "model/sketch.hpp"
#include "model/usage_summary.hpp"

namespace gputally {

/// Whom a sample's labels name as the holder of its GPU.
struct Owner {
  /// A scheduler's job id, often Slurm's raw one.
  std::string job;
  std::string pod;
  std::string pod_namespace;

  friend auto operator<=>(const Owner&, const Owner&) = default;
};

/// An index into `Telemetry::owners`. The first two have no names.
using OwnerId = std::uint32_t;
inline constexpr OwnerId kNoOwner = 0;
/// Samples of the same instant name different owners, as on a GPU that is shared.
inline constexpr OwnerId kSeveralOwners = 1;

/// A device over a time in which its owner stayed the same, and no job on its node, nor the job
/// that it is labelled with, started or ended.
struct Stretch {
  /// From its first sample or the edge before it. It may be observed only in part.
  Period period;
  /// From the first to the last moment that a sample, or a step between two, covers.
  Period sampled;
  OwnerId owner = kNoOwner;
  UsageSummary usage;
};

struct XidCount {
  int code = 0;
  std::int64_t times = 0;
  double last_s = 0;
};

/// A physical GPU, or a node for what is measured of the whole server.
struct Device {
  /// The job table's spelling if it is one of its nodes. Empty if the input does not say.
  std::string node;
  /// The index, as text; it or the UUID may be empty.
  std::string gpu;
  std::string uuid;
  /// From its labels or else from the site's pools or the jobs on its node; empty if unknown.
  std::string model;
  bool is_node = false;
  /// Without times there are no hours and no energy, and its stretches have no length.
  bool has_times = true;
  /// Whether its times are on the jobs' clock, rather than counted from 0 with `--interval`.
  bool is_dated = true;
  /// Whether its activity could be judged stalled, by SM activity or by power.
  bool shows_stalls = false;

  std::int64_t samples = 0;
  /// The usual step between samples.
  Maybe<> interval_s;
  std::array<Totals, kMetricCount> metrics;
  /// Rising edges of the Xid gauge, by code.
  std::vector<XidCount> xids;
  /// In time order, within `--since` and `--until`. They never overlap.
  std::vector<Stretch> stretches;
};

/// All dated GPUs together over one slot of time.
struct ClusterSlot {
  static constexpr double kSeconds = 15 * kMinute;

  std::int64_t observed_ms = 0;
  std::int64_t active_ms = 0;
  double energy_j = 0;
  std::int64_t metered_ms = 0;

  void merge(const ClusterSlot& other) {
    observed_ms += other.observed_ms;
    active_ms += other.active_ms;
    energy_j += other.energy_j;
    metered_ms += other.metered_ms;
  }
};

/// What is kept of all the samples. Its size follows the jobs and devices, not the samples. The
/// reports and notices of its inputs are in the job table, beside those of the jobs' inputs.
struct Telemetry {
  /// Sorted by node, then index.
  std::vector<Device> devices;
  std::vector<Owner> owners{2};
  /// Whether any sample names a job or a pod. If so, one that names none is of an unallocated GPU.
  bool tells_owners = false;
  /// Every valid reading of every device, pooled.
  std::array<Sketch, kMetricCount> sketches;
  /// Cells that were blank, a sentinel or impossible.
  std::array<std::int64_t, kMetricCount> missing{};
  /// By the slot's number since the clock's origin.
  std::map<std::int64_t, ClusterSlot> slots;
  /// Whether any time was read without a zone.
  bool has_local_times = false;

  std::int64_t gaps = 0;
  /// Readings of a metric that its device already had for that instant.
  std::int64_t duplicates = 0;
  std::int64_t counter_resets = 0;

  [[nodiscard]] bool empty() const { return devices.empty(); }
};

}  // namespace gputally
