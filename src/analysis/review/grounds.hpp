#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/review/advice.hpp"

namespace gputally::review {

/// From this share of a request on, the job was near its limit.
inline constexpr double kNearLimit = 0.9;
/// Accounting samples a job every 30 s, and a script that gave up early can still exit with 0.
inline constexpr double kShortestTellingS = 5 * kMinute;
/// A request is lowered only to this share of it or less.
inline constexpr double kWorthLowering = 0.75;

/// What the advice on each resource rests on.
struct Grounds {
  Grounds(const JobTable& job_table, std::span<const Run* const> own,
          std::span<const Run* const> others, Room its_room);

  const JobTable& table;
  /// With the node sizes of the model that is advised so far.
  Room room;
  /// The record whose request is judged.
  const Run& asked;
  /// The last attempt that started, of the job or of each task. For a job that has never started,
  /// its latest run's.
  std::vector<const Run*> deciding;
  /// Every attempt that started, the job's and the others'.
  std::vector<const Run*> all;
  /// Why nothing may be lowered, as a clause. Empty if something may.
  std::string doubt;
  /// Of the jobs or tasks in `all`, with the attempts of each added up: it may have resumed.
  std::int64_t jobs = 0;
  std::int64_t completed = 0;
  double longest_s = 0;
  /// How many times as long it may take with the smaller requests that are advised so far.
  double slowdown = 1;

  /// Whether its runs show how much it varies.
  [[nodiscard]] bool is_established() const { return completed >= 3; }
  /// Allows for a run that is longer by `more` of its length, if the limit has room for that.
  bool try_slowing(double more);
  /// `It`, `Task 123_4` or `Job 120`.
  [[nodiscard]] std::string name(const Run& run) const;
  /// `It`, or as in `The longest of 4 runs`.
  [[nodiscard]] std::string the(std::string_view superlative) const;

  /// The greatest over the runs that have it.
  template <typename Figure>
  static Maybe<> most(std::span<const Run* const> runs, const Figure& figure_of) {
    Maybe<> greatest_figure;
    for (const Run* run : runs) greatest_figure = greatest(greatest_figure, figure_of(*run));
    return greatest_figure;
  }
  /// Null if there is none.
  template <typename Test>
  static const Run* first(std::span<const Run* const> runs, const Test& test) {
    const auto found = std::ranges::find_if(runs, [&](const Run* run) { return test(*run); });
    return found == runs.end() ? nullptr : *found;
  }
};

/// `12.5 GiB`.
std::string memory_in_words(Maybe<> mib);

/// In this order, since each may slow the job, for which the later ones must allow.
Advice advise_gpus(Grounds& grounds);
Advice advise_cpus(Grounds& grounds, const Advice& gpus);
Advice advise_memory(const Grounds& grounds, const Advice& gpus, const Advice& cpus);
Advice advise_time(const Grounds& grounds);

}  // namespace gputally::review
