#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/cluster/samples/calendar.hpp"
#include "model/usage_summary.hpp"

/// What a store keeps of one device's samples on one day.
///
/// Each metric stands by itself, and so does each unbroken span of its readings. Nothing is kept of
/// the step from one span to the next, which is taken on reading. So an import only ever adds to a
/// day, whatever came before it and whatever may come after.
namespace gputally::history {

inline constexpr std::int64_t kDayMs = 86'400'000;

constexpr std::int64_t day_of(std::int64_t time_ms) { return samples::steps_in(time_ms, kDayMs); }

/// A device's state at a reading is an `Activity`, or one of these.
namespace state {
constexpr std::int64_t of(Activity activity) { return static_cast<std::int64_t>(activity); }
inline constexpr std::int64_t kUnknown = of(Activity::kUnknown);
/// Busy, with nothing in the same import to tell whether it was stalled.
inline constexpr std::int64_t kDoubtful = 4;
/// Of no account: the reading tells neither activity nor energy, and goes with no activity.
inline constexpr std::int64_t kNone = 5;
}  // namespace state

/// The first or the last reading of a span.
struct SpanEnd {
  std::int64_t time_ms = 0;
  std::int64_t value = 0;
  std::int64_t state = 0;
  /// A longer step is a gap. 0 if the import had too few readings to tell.
  std::int64_t longest_step_ms = 0;
};

/// Time that is covered, both ends included.
struct Span {
  static constexpr std::int64_t kAnyStep = -1;

  SpanEnd first;
  SpanEnd last;
  /// The length of a step into it that is known to be a gap.
  std::int64_t gap_ms = 0;
};

/// What holds from a time until the next change, or the end of the span.
struct Change {
  std::int64_t time_ms = 0;
  std::int64_t value = 0;
};

/// The sums of those readings within five minutes that have the same `tag`, which is a state.
///
/// For energy, `sum` is in a summary's units and `count` in milliseconds. For samples, `highest` is
/// the step between them, or 0 if it is uneven. For owners, the `tag` is the owner.
struct Cell {
  std::int64_t first_ms = 0;
  std::int64_t last_ms = 0;
  std::int64_t tag = 0;
  std::int64_t count = 0;
  std::int64_t sum = 0;
  std::int64_t highest = 0;
  Int128 sum_of_squares = 0;
};

/// How many readings begin with the same nine bits.
struct Bin {
  static constexpr std::int64_t kCount = (31 * 256) + 2;
  static std::int64_t number_of(Fixed reading);
  static Fixed least_in(std::int64_t number);

  std::int64_t number = 0;
  std::int64_t count = 0;
};

/// One metric's part of a day. In a record, each list is in order.
struct Channel {
  std::vector<Span> spans;
  /// Of the state, for a metric that tells activity; of the code, for Xids.
  std::vector<Change> changes;
  std::vector<Cell> cells;
  /// For a metric that tells energy.
  std::vector<Cell> energy;
  std::vector<Bin> bins;

  std::int64_t& count_of_bin(std::int64_t number);
};

/// After the metrics' channels come those of the energy counter and of the samples' instants.
inline constexpr std::size_t kCounterChannel = kMetricCount;
inline constexpr std::size_t kSampleChannel = kMetricCount + 1;
inline constexpr std::size_t kChannelCount = kMetricCount + 2;

/// Those that can tell a device's activity, and its energy, the best first.
inline constexpr std::array kActivityChannels{index_of(Metric::kGpuUtil),
                                              index_of(Metric::kEngineActive)};
inline constexpr std::array kEnergyChannels{index_of(Metric::kPower), index_of(Metric::kNodePower),
                                            index_of(Metric::kSupplyPower), kCounterChannel};

struct Day {
  /// From 1970, in UTC.
  std::int64_t number = 0;
  /// The usual step between samples; 0 if there were too few to tell.
  std::int64_t step_ms = 0;
  std::int64_t counter_resets = 0;
  bool shows_stalls = false;
  std::array<Channel, kChannelCount> channels;
  /// As `OwnerId`s, but from 2 on each is one more than a row of `usage_owners`.
  std::vector<Cell> owners;

  /// Whether the two cover some time for the same metric.
  [[nodiscard]] bool overlaps(const Day& other) const;
  /// With one of the same number that it does not overlap. The result is in order.
  void merge(Day other);
  void put_in_order();
  /// Of its samples.
  [[nodiscard]] std::int64_t last_ms() const;
};

/// The first that ends at that time or later, or else the end.
inline auto span_reaching(auto& spans, std::int64_t time_ms) {
  return std::ranges::lower_bound(spans, time_ms, {},
                                  [](const Span& span) { return span.last.time_ms; });
}

/// Fills a list of cells in rising time.
class CellFiller {
 public:
  CellFiller() = default;
  /// Cells also end at these rising times, which must outlive it. May be null.
  explicit CellFiller(const std::vector<std::int64_t>* edges_ms) : edges_ms_(edges_ms) {}

  /// The open cell with that tag, now reaching to `time_ms`. Cells end at multiples of `length_ms`.
  Cell& at(std::vector<Cell>& cells, std::int64_t time_ms, std::int64_t tag,
           std::int64_t length_ms = samples::kFiveMinutesMs);
  /// Adds the energy between two readings of a channel. False if they show a counter's reset.
  bool add_step(std::vector<Cell>& cells, std::size_t channel, const SpanEnd& from,
                const SpanEnd& to);
  /// What follows goes into new cells.
  void close() { end_ms_ = INT64_MIN; }

 private:
  const std::vector<std::int64_t>* edges_ms_ = nullptr;
  std::size_t first_open_ = 0;
  std::int64_t end_ms_ = INT64_MIN;
};

/// The same bytes mean the same on any machine. It puts the lists in order.
std::string encode(Day day);
/// Nothing if the bytes are not what `encode` made of that day.
std::optional<Day> decode(std::string_view record, std::int64_t number);

}  // namespace gputally::history
