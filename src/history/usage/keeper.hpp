#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/cluster/samples/listener.hpp"
#include "history/usage/day_edges.hpp"
#include "history/usage/devices.hpp"
#include "history/usage/recorder.hpp"

namespace gputally::history {

/// One reading of an import's inputs. It writes each device's days as they are completed.
class Keeper {
 public:
  struct Source {
    /// As `SampleInput::names` has it.
    std::string name;
    /// Which does not depend on the folder from which it was imported.
    std::string path;
    /// Whether it is known to be of another machine than the stored samples that name none.
    bool is_machine = false;
  };

  /// `sources` has one for each file. They must all outlive it.
  Keeper(store::Database& database, samples::JobEdges& jobs, const std::vector<Source>& sources,
         const std::vector<Owner>& owners);

  void add(const samples::JudgedWindow& judged, std::size_t source);
  /// Writes the days in hand. The telemetry tells what later files added to the devices' names.
  void finish(const Telemetry& telemetry);

  [[nodiscard]] SampleTally tally() const;
  /// It holds all the samples that were added, and little more.
  [[nodiscard]] Period period() const;
  /// Those without a node whose samples contradict the stored ones that have none.
  [[nodiscard]] std::set<std::size_t> other_machines() const;

 private:
  /// The samples of one of the reader's devices.
  struct Lane {
    DeviceRow row;
    std::uint32_t device = 0;
    std::size_t source = 0;
    Recorder recorder;
    SampleTally tally;
    /// Whether the store holds more of the open day than the recorder knows.
    bool has_written_part = false;
  };
  using Names = std::tuple<std::string, std::string, std::string, std::string, bool>;

  [[nodiscard]] DeviceRow row_for(const Device& device, const Source& source) const;
  Lane& lane_of(const Device& device, std::size_t source);
  void turn_to(Lane& lane, std::int64_t day);
  void write(Lane& lane);
  std::int64_t tag_of(OwnerId owner, std::int64_t day);

  store::Database& database_;
  const std::vector<Source>& sources_;
  const std::vector<Owner>& owners_;
  StoredDevices devices_;
  DayEdges edges_;
  std::multimap<Names, std::pair<DeviceRow, std::uint32_t>> stored_;
  std::map<const Device*, std::size_t> lane_numbers_;
  std::deque<Lane> lanes_;
  std::int64_t first_ms_ = INT64_MAX;
  std::int64_t last_ms_ = INT64_MIN;
  /// For each device, the lane that has one of its days in hand.
  std::map<std::uint32_t, Lane*> open_lanes_;
  /// Each owner's tag, and the last day that its row tells.
  std::map<OwnerId, std::pair<std::int64_t, std::int64_t>> tags_;
};

}  // namespace gputally::history
