#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>

#include "analysis/cluster/samples/job_edges.hpp"
#include "analysis/cluster/samples/listener.hpp"
#include "history/usage/day.hpp"

namespace gputally::history {

/// What became of the samples that an import brought.
struct SampleTally {
  std::int64_t added = 0;
  /// They fall in time that was covered for each of their metrics.
  std::int64_t skipped = 0;
  /// Those of the skipped that are not what the day was made of, by their times or values.
  std::int64_t unlike = 0;
};

/// Adds one device's samples to its days, as far as they are not covered.
class Recorder {
 public:
  /// Rows of a window that lie in one day.
  struct Slice {
    const samples::JudgedWindow& judged;
    std::size_t begin;
    std::size_t end;
    /// Gives an owner's tag, and is called only for owners that are kept.
    std::function<std::int64_t(OwnerId)> tag_of;
  };

  /// To be called once for each window, before its slices are added.
  void judge_steps(const samples::JudgedWindow& judged);
  void add(const Slice& slice, SampleTally& tally);

  [[nodiscard]] bool is_at(std::int64_t day) const { return day_ && day_->number == day; }
  /// `known` is what the store has of that day.
  void open(Day known);
  /// The open day's sums will end at these times.
  void add_edges(const samples::Edges& edges);
  /// Whether what is new has come to some hours.
  [[nodiscard]] bool has_much() const;
  /// Hands over what was added to the open day since the last time, if anything.
  std::optional<Day> take();
  void close();

 private:
  /// Where the series in hand stands in one channel.
  struct Cursor {
    std::optional<std::int64_t> previous_ms;
    /// Whether the previous reading ends a span of the open day, which this series made.
    bool may_extend = false;
    std::int64_t longest_step_ms = 0;
    std::int64_t epoch = 0;
    CellFiller cells;
    CellFiller energy;
  };
  struct RowNotes {
    /// Cells end where this changes.
    std::int64_t epoch = 0;
    OwnerId owner = kNoOwner;
    bool is_new = false;
    bool is_unlike = false;
  };
  using Notes = std::array<RowNotes, samples::Window::kRows>;

  void begin_cells();
  void find_epochs(const Slice& slice, Notes& notes);
  bool is_memory_jump(std::int64_t time_ms, Fixed used);
  void add_metric(const Slice& slice, Metric metric, Notes& notes);
  void add_counter(const Slice& slice, Notes& notes);
  void add_samples(const Slice& slice, const Notes& notes, SampleTally& tally);
  bool is_known_instant(std::int64_t time_ms, std::int64_t previous_ms);

  enum class Fit : std::uint8_t { kCovered, kContradicts, kBegins, kExtends };
  /// Puts a reading into the channel's spans, and the step that leads to it into its energy.
  Fit fit(const Slice& slice, std::size_t row, std::size_t channel, SpanEnd reading,
          std::int64_t epoch);

  Day known_;
  samples::Edges edges_;
  /// What is new.
  std::optional<Day> day_;
  bool is_changed_ = false;
  /// Whether, by the latest sign, this series has the instants of the known samples.
  bool shares_instants_ = true;
  std::array<Cursor, kChannelCount> cursors_;
  CellFiller owner_cells_;
  std::int64_t owner_tag_ = 0;
  /// That of the last sample that was kept.
  std::int64_t owner_epoch_ = 0;
  std::int64_t epoch_ = 0;
  OwnerId owner_ = kNoOwner;
  Fixed memory_used_ = 0;
  std::int64_t jumps_from_ms_ = 0;
  int jumps_ = 0;
};

}  // namespace gputally::history
