#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/cluster/samples/relay.hpp"
#include "ingest/samples/crew/parts.hpp"
#include "ingest/samples/crew/wire.hpp"
#include "ingest/samples/sample_loader.hpp"

/// What goes to the workers, and what comes back.
namespace gputally::crew {

/// What holds for a whole pass. In its message, the device registry follows.
struct Brief {
  struct Rules {
    Thresholds thresholds;
    Clock clock = Clock::kUnix;
    samples::Calendar::Cut cut = samples::Calendar::Cut::kMonths;
    std::int64_t since_ms = 0;
    std::int64_t until_ms = 0;
    std::int64_t interval_ms = 0;
    std::size_t run_length = 0;
    bool doubts_indices = false;
  };

  ReadOptions reading;
  Rules rules;
  samples::JobEdges::Extract jobs;
  Tangles tangles;
};

/// By the numbers that the worker gives its devices, which are the same in each run of a share.
using Cues = std::map<std::uint32_t, samples::Cue>;

struct Task {
  Share share;
  Cues cues;
};

/// Why a share must be read where the pass is.
enum class Setback : std::uint8_t {
  kNone,
  kNoFile,
  kOtherFile,
  kFault,
  kDisorder,
  kUntimed,
  kNames,
};

/// One question that a worker put to its registry, and the answer.
struct RouteTaken {
  /// The texts of `SeriesLabels`, in order.
  std::array<std::string, 7> texts;
  bool is_node = false;
  bool is_shared = false;
  SampleOrigin origin;
  Route route;
};

struct LaneSums {
  std::uint32_t number = 0;
  /// With its first names, and with what the leg added.
  Device device;
  samples::Leg leg;
  Tenancy tenancy;
  std::int64_t next_untimed_ms = 0;
  std::size_t untimed_input = 0;
};

/// What a share added to `Telemetry`, apart from its devices.
struct PooledSums {
  std::array<Sketch, kMetricCount> sketches;
  std::array<std::int64_t, kMetricCount> missing{};
  std::map<std::int64_t, ClusterSlot> slots;
  std::int64_t counter_resets = 0;
  bool has_local_times = false;
};

struct Sums {
  /// The checksums of the brief and the task that this answers.
  std::array<std::uint64_t, 2> answers{};
  /// If there is one, the rest is empty.
  Setback setback = Setback::kNone;
  std::vector<RouteTaken> routes;
  std::vector<LaneSums> lanes;
  PooledSums pooled;
  /// The rows within tangles.
  std::vector<LooseReading> loose;
  /// For each part. Lines count from its start.
  std::vector<std::vector<LoadedFile>> files;
  bool has_left_out_rows = false;
};

}  // namespace gputally::crew

namespace gputally::wire {

// clang-format off
template <> inline constexpr std::size_t kFieldCount<ColumnMapping> = 3;
template <> inline constexpr std::size_t kFieldCount<ColumnUse> = 2;
template <> inline constexpr std::size_t kFieldCount<Device> = 13;
template <> inline constexpr std::size_t kFieldCount<InputReport> = 10;
template <> inline constexpr std::size_t kFieldCount<LoadedFile> = 3;
template <> inline constexpr std::size_t kFieldCount<Notice> = 7;
template <> inline constexpr std::size_t kFieldCount<Owner> = 3;
template <> inline constexpr std::size_t kFieldCount<ReadOptions> = 11;
template <> inline constexpr std::size_t kFieldCount<RejectedRow> = 3;
template <> inline constexpr std::size_t kFieldCount<SampleCut> = 2;
template <> inline constexpr std::size_t kFieldCount<SampleFile> = 2;
template <> inline constexpr std::size_t kFieldCount<SampleOrigin> = 5;
template <> inline constexpr std::size_t kFieldCount<SampleRange> = 3;
template <> inline constexpr std::size_t kFieldCount<crew::Brief> = 4;
template <> inline constexpr std::size_t kFieldCount<crew::LaneSums> = 6;
template <> inline constexpr std::size_t kFieldCount<crew::Part> = 6;
template <> inline constexpr std::size_t kFieldCount<crew::PooledSums> = 5;
template <> inline constexpr std::size_t kFieldCount<crew::RouteTaken> = 5;
template <> inline constexpr std::size_t kFieldCount<crew::Sums> = 8;
template <> inline constexpr std::size_t kFieldCount<crew::Task> = 2;
template <> inline constexpr std::size_t kFieldCount<samples::Bearing> = 4;
template <> inline constexpr std::size_t kFieldCount<samples::Cue> = 3;
template <> inline constexpr std::size_t kFieldCount<samples::Heading> = 6;
template <> inline constexpr std::size_t kFieldCount<samples::JobEdges::Extract> = 2;
template <> inline constexpr std::size_t kFieldCount<samples::JobEdges::Node> = 4;
template <> inline constexpr std::size_t kFieldCount<samples::KeptRows> = 5;
template <> inline constexpr std::size_t kFieldCount<samples::Leg> = 9;
// clang-format on

}  // namespace gputally::wire
