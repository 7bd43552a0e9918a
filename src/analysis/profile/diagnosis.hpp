#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/profile/interval_set.hpp"
#include "analysis/profile/time_use.hpp"
#include "model/finding.hpp"
#include "model/profile/timeline.hpp"

/// Where each GPU's time went, and why. docs/profile-method.md gives the method.
namespace gputally::profile {

/// So many devices get a lane in the timeline.
inline constexpr std::size_t kMostLanes = 16;

struct DiagnosisOptions {
  /// Shell patterns for kernels that communicate, besides the known ones.
  std::vector<std::string> collectives;
  /// Shell patterns for ranges that load data, besides the known ones.
  std::vector<std::string> loaders;
  /// A shell pattern for the range that marks a step; empty to look for one.
  std::string step;
  /// How many `buckets` all devices may have together.
  std::size_t most_buckets = 0;
};

/// Whether a capture holds all of the GPU's work. If not, its gaps are no proof of idleness.
struct Completeness {
  std::int64_t launches = 0;
  std::int64_t launches_without_work = 0;
  std::int64_t work_without_launch = 0;
  /// Why the gaps cannot be trusted, as a sentence; empty if they can.
  std::string doubt;
  std::string remedy;
};

/// The change that would win an idle instant back. Each instant has one, so that no two findings
/// claim the same time.
enum class Cure : std::uint8_t {
  kFasterLoader,
  kPinnedMemory,
  kFewerSyncs,
  kFewerLaunches,
  kWarmUp,
  kLessHostWork,  ///< Something unrecognised kept the host from launching.
  kFasterPeer,
  kNone,
};

struct IdleEvidence {
  Durations<Cure, 8> curable;
  /// The part of the loading that no range marks.
  Nanoseconds inferred_loading_ns = 0;
  std::int64_t loading_gaps = 0;
  Nanoseconds longest_loading_ns = 0;
  /// Times that the GPU ran dry while the host waited for it, and how long the host waited.
  std::int64_t drains = 0;
  Nanoseconds drain_wait_ns = 0;
  /// Of `Cure::kLessHostWork`, the gaps that end in an upload.
  std::int64_t gaps_before_upload = 0;
  Nanoseconds before_upload_ns = 0;
};

/// The GPU's idle time inside the host's ranges of one name.
struct IdleInRange {
  std::string name;
  std::int64_t count = 0;
  Nanoseconds total_ns = 0;
  Nanoseconds idle_ns = 0;
};

struct StreamTime {
  std::uint32_t process = 0;
  std::uint32_t id = 0;
  std::int64_t work_count = 0;
  Nanoseconds span_ns = 0;
  Nanoseconds busy_ns = 0;
  // These three add up to the rest of the span.
  Nanoseconds awaiting_launch_ns = 0;
  Nanoseconds between_kernels_ns = 0;
  Nanoseconds other_wait_ns = 0;
};

struct StepTime {
  std::string name;
  /// It lasts until the work that it launched is done, and begins no earlier than the last ends.
  TimeSpan span;
  /// Of the part that lies in the device's span.
  TimeShares time;
};

/// Missing, or zero, where there are no samples.
struct DurationSpread {
  std::int64_t count = 0;
  Maybe<> median_ns;
  Maybe<> p95_ns;
  Maybe<> max_ns;
};

/// A graph launch counts once, however many kernels it starts.
struct LaunchDelays {
  std::int64_t graph_launches = 0;
  DurationSpread call;
  /// From the end of the call to the start of its first work.
  DurationSpread delay;
  /// The same, for work that ends a gap, and so stood in no queue.
  DurationSpread delay_when_idle;
};

/// What findings need to know of the work itself.
struct WorkCensus {
  DurationSpread kernels;
  std::int64_t kernels_under_10_us = 0;
  std::int64_t pageable_copies = 0;
  Nanoseconds pageable_ns = 0;
  /// Copies between the host and the device.
  std::int64_t transfers = 0;
  /// Matrix multiplications, convolutions and attention.
  Nanoseconds full_precision_ns = 0;
  Nanoseconds low_precision_ns = 0;
};

struct CriticalWork {
  std::string name;
  std::int64_t count = 0;
  Nanoseconds total_ns = 0;
};

/// The chain of host time and work that ends in a device's last work.
struct CriticalPath {
  // These five add up to the device's span.
  Nanoseconds host_ns = 0;
  Nanoseconds latency_ns = 0;
  Nanoseconds compute_ns = 0;
  Nanoseconds communication_ns = 0;
  Nanoseconds memory_ns = 0;
  // Parts of `memory_ns` and of `compute_ns`.
  Nanoseconds pageable_ns = 0;
  Nanoseconds other_transfer_ns = 0;
  Nanoseconds fp32_matrix_ns = 0;
  Nanoseconds tf32_matrix_ns = 0;
  /// Largest first.
  std::vector<CriticalWork> work;
};

/// Lasts from its start for the total of `time`.
struct TimeBucket {
  Nanoseconds start_ns = 0;
  TimeShares time;
  /// Of the work that took most of it.
  Symbol name = kNoSymbol;
};

/// How one device waited for the others.
struct PeerWait {
  /// In collectives, beyond the time that the last to arrive spent in each.
  Nanoseconds in_collectives_ns = 0;
  std::int64_t last_arrivals = 0;
  /// The wait that would go if the slowest kept up: in communication, and in idle time.
  Nanoseconds avoidable_busy_ns = 0;
  Nanoseconds avoidable_idle_ns = 0;
};

struct DeviceDiagnosis {
  const Timeline* timeline = nullptr;
  std::uint32_t id = 0;
  /// Tells it from the others: `GPU 1`, `rank 3`.
  std::string label;
  std::int64_t work_count = 0;
  /// From its first work to its last, on the timeline's clock.
  TimeSpan span;
  /// The time on that clock from which the report counts.
  Nanoseconds zero_ns = 0;
  bool is_complete = true;
  /// False if it is incomplete, or was barely touched by a process that works on another.
  bool is_judged = true;

  /// Adds up to the span.
  TimeShares time;
  /// The time in each combination of classes, indexed by a bit for each. At 0 is the idle time.
  std::array<Nanoseconds, 1U << kWorkClasses> combinations_ns{};
  IdleEvidence idle;
  /// Largest first.
  std::vector<IdleInRange> idle_by_range;
  /// The range or operator that best explains the time under `Cure::kLessHostWork`.
  std::optional<IdleInRange> host_work;
  /// The most that faster work could win before the host sets the pace; absent if unbounded.
  std::optional<Nanoseconds> host_slack_ns;

  std::vector<StreamTime> streams;
  /// The name of the range that marks `steps`.
  std::string step_marker;
  std::vector<StepTime> steps;
  LaunchDelays launches;
  WorkCensus census;
  CriticalPath critical_path;
  /// Absent if it has no peers.
  std::optional<PeerWait> peer_wait;
  /// The span as finely as `DiagnosisOptions::most_buckets` allows; empty past `kMostLanes`.
  std::vector<TimeBucket> buckets;

  /// All the time in which work of this class ran, alone or not.
  [[nodiscard]] Nanoseconds running_ns(TimeUse work_class) const;
  /// The time in which both communication and compute ran.
  [[nodiscard]] Nanoseconds hidden_communication_ns() const;
};

struct Stragglers {
  std::int64_t matched_collectives = 0;
  /// Kernels for which no counterpart was found on every device.
  std::int64_t unmatched_kernels = 0;
  /// Into `Diagnosis::devices`: the one that waits least, if any waits.
  std::optional<std::size_t> slowest;
};

/// It points into the timelines.
struct Diagnosis {
  std::span<const Timeline> timelines;
  /// One for each timeline.
  std::vector<Completeness> completeness;
  /// Those that did any work, in the order of the timelines and then by id.
  std::vector<DeviceDiagnosis> devices;
  Stragglers stragglers;
  /// Largest first.
  std::vector<Finding> findings;
};

Diagnosis diagnose(std::span<const Timeline> timelines, const DiagnosisOptions& options);

}  // namespace gputally::profile
