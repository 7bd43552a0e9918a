#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "analysis/cluster/samples/relay.hpp"
#include "ingest/samples/device_registry.hpp"
#include "ingest/samples/disk_sorter.hpp"
#include "ingest/samples/tenancy.hpp"

namespace gputally {

/// For each device, the times at which its rows are out of order.
using Tangles = std::vector<std::vector<samples::TimeRange>>;

struct SampleRules {
  const Thresholds& thresholds;
  samples::Calendar calendar;
  samples::Listener* listener = nullptr;
  std::int64_t since_ms = INT64_MIN;
  std::int64_t until_ms = INT64_MAX;
  /// Between samples without times.
  std::int64_t interval_ms = 1000;
  std::size_t run_length = 0;
  /// Until the jobs that seem to be on one GPU have been moved apart.
  bool doubts_indices = true;
};

/// One reading of all the samples, from rows to `Telemetry`.
///
/// Most inputs need only one. If it finds tangles, a second is told of them; that sorts the rows
/// within them on disk, and takes the rest as they come.
class Pass {
 public:
  /// What is kept of one device.
  struct Lane {
    Device device;
    samples::Track track;
    Tenancy tenancy;
    std::vector<samples::TimeRange> tangles;
    /// Set where this process reads only a share of the input.
    std::unique_ptr<samples::Relay> relay;
    /// Odd inside a tangle and even between two. No series may run from one region to another.
    std::size_t region = 0;
    std::int64_t next_untimed_ms = 0;
    std::size_t untimed_input = 0;

    Lane(Pass& pass, std::uint32_t id);
  };

  Pass(const DeviceRegistry& registry, const samples::JobEdges& jobs, const SampleRules& rules,
       Tangles known);

  /// `rows.times_ms` may be null.
  void add(std::uint32_t device, samples::Rows rows);
  /// Takes in the rows that were set aside, and returns the tangles that remain; empty if none
  /// does.
  Tangles settle();
  /// Gives jobs that were on one GPU at once a GPU each. If there were any, this pass is void.
  bool move_jobs_apart(const Tangles& tangles, DeviceRegistry& registry) const;
  /// Only if no tangle remains.
  Telemetry finish() &&;

  /// Whether files that name no node or no GPU gave one GPU other values for the same time.
  [[nodiscard]] bool mixes_machines() const { return 4 * agreeing_turns_ < turns_ && turns_ > 1; }
  [[nodiscard]] std::int64_t conflicts() const { return conflicts_; }
  [[nodiscard]] std::int64_t devices_in_bursts() const { return devices_in_bursts_; }
  Telemetry& telemetry() { return telemetry_; }

  // With these, a pass can hand in its sums, or take over another's.
  Lane& lane_of(std::uint32_t device);
  std::deque<Lane>& lanes() { return lanes_; }
  DiskSorter& sorter() { return sorter_; }
  [[nodiscard]] bool doubts_index_of(const Device& device) const;
  [[nodiscard]] bool has_left_out_rows() const { return has_left_out_rows_; }
  [[nodiscard]] const Tangles& known_tangles() const { return known_; }

 private:
  void give_times(Lane& lane, samples::Rows& rows);
  static std::size_t region_of(const Lane& lane, std::int64_t time_ms);
  static void add_in_region(Lane& lane, std::size_t region, samples::Rows rows);
  void set_aside(std::uint32_t device, const samples::Rows& rows);
  void take_sorted(const LooseReading& reading);

  const DeviceRegistry& registry_;
  const samples::JobEdges& jobs_;
  const SampleRules& rules_;
  Tangles known_;
  Telemetry telemetry_;
  std::deque<Lane> lanes_;
  DiskSorter sorter_;
  std::vector<std::int64_t> made_times_ms_;
  std::array<std::optional<LooseReading>, kMetricCount> last_sorted_;
  /// How often a nameless GPU's next reading came from another file, and agreed with the last.
  std::int64_t turns_ = 0;
  std::int64_t agreeing_turns_ = 0;
  bool has_left_out_rows_ = false;
  std::int64_t conflicts_ = 0;
  std::int64_t devices_in_bursts_ = 0;
};

}  // namespace gputally
