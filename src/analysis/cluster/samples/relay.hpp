#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/cluster/samples/kept_rows.hpp"
#include "analysis/cluster/samples/track.hpp"

/// Lets several processes each sum up a leg of one track, with the very result of one.
///
/// What a track does with a row depends on where its windows began and on what the last one showed.
/// So a leg opens with a run-up, whose rows are handed in as they are, and then sums up the rest.
/// Whoever holds the track adds the run-up, and takes the sums only if that leaves the track in the
/// state from which they started.
///
/// A leg that continues a series needs a cue for that, chiefly how full the window is. Cues are
/// forecast from a first run of every leg. A wrong one can cost time, but change no figure.
namespace gputally::samples {

/// All that decides what a track does with its next rows.
struct Bearing {
  KeptRows window;
  Series open;
  std::size_t input = 0;
  double power_limit_w = 0;

  friend bool operator==(const Bearing&, const Bearing&) = default;
};

/// The state in which a leg should expect the track.
struct Cue {
  /// 0 if the leg begins a series.
  std::size_t rows_in_window = 0;
  double power_limit_w = 0;
  /// Only its last readings and steps.
  Series series;

  friend bool operator==(const Cue&, const Cue&) = default;
};

/// Where a track stands, or is forecast to.
struct Heading {
  Cue cue;
  std::int64_t last_ms = 0;
  OwnerId owner = kNoOwner;
  std::size_t input = 0;
  std::size_t region = 0;
  /// A short series goes on through any pause.
  bool is_long = false;
};

/// What a forecast needs of a leg that ran without a cue.
struct Outline {
  // These are of its first sample.
  KeptRows::Run first;
  std::int64_t first_ms = 0;
  double first_power_limit_w = 0;
  /// Those in whole windows; missing if its first series ended.
  std::optional<std::int64_t> rows;
  Heading heading;
};

/// One device's part of a share of the input.
struct Leg {
  KeptRows run_up;
  /// From when on the run-up's pieces are as the track's.
  std::int64_t settled_ms = INT64_MIN;
  /// After the run-up; missing if there were no more rows, in which case the rest is empty.
  std::optional<Bearing> start;
  std::vector<Series> ended;
  Bearing end;
  Heading heading;
  Repeats repeats;
  Track::Tally tally;
  bool is_in_bursts = false;

  /// `owners` has, for each of the leg's, the number that it has where the track is.
  void renumber(std::span<const OwnerId> owners);
  /// Nothing if it has no sample.
  [[nodiscard]] std::optional<Outline> outline() const;
};

class Relay {
 public:
  /// Runs a leg on `track`, which is new. What the run-up adds goes to `waste`.
  Relay(Track& track, const std::optional<Cue>& cue, Telemetry& waste);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  /// Returns the rows after the run-up, which are for the track.
  Rows run_up(Rows rows, std::size_t region);
  [[nodiscard]] bool is_running_up() const { return trial_.has_value(); }
  /// `region` is that of the track's last row.
  Leg finish(std::size_t region) &&;

  static Heading heading_of(const Track& track, std::size_t region, Telemetry& waste);
  /// Moves the forecast past a leg. Returns the cue that the leg needed, if any.
  static std::optional<Cue> forecast(Heading& heading, const Outline& leg);

  /// Whether the track, given the leg's rows, would have come to its sums.
  static bool fits(const Track& track, std::size_t region, const Leg& leg, Telemetry& waste);
  /// Only if it fits. What the leg added to its device and its telemetry is left to the caller.
  static void take_over(Track& track, std::size_t& region, Leg leg);

 private:
  /// A track in the state of another, on which rows can be tried without a trace.
  struct Trial {
    Trial(const Track& original, Telemetry& waste);
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;

    Device device;
    Track track;
  };

  static Series resumed(const Series& series, std::int64_t from_ms);
  static Bearing bearing_of(const Track& track, Series open);
  static void splice(Series& series, Series later, std::size_t shared_pieces);
  static bool may_splinter(const Track& track, const Track& trial, const Leg& leg);

  [[nodiscard]] bool changes_nothing(const Rows& rows);
  void end_short_window(const Rows& rows);
  void start();

  Track& track_;
  Telemetry& waste_;
  std::optional<Trial> trial_;
  Leg leg_;
  bool continues_series_ = false;
  /// What the window that was open before the leg still takes; missing once it is full.
  std::optional<std::size_t> room_;
  std::int64_t rows_before_warming_ = 0;
  std::size_t empty_rows_ = 0;
};

}  // namespace gputally::samples
