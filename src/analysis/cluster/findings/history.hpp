#pragma once

#include <cstdint>
#include <ranges>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/cluster/findings/stakes.hpp"
#include "analysis/cluster/selection.hpp"
#include "base/big_vector.hpp"
#include "base/maybe.hpp"

namespace gputally::findings {

/// A GPU attempt that ran, in a quarter of a Job's size, since every rule reads them all.
struct Run {
  /// Into the selection's GPU attempts if it is selected, and otherwise into the table's jobs.
  std::uint32_t index = 0;
  /// Numbers one user's attempts under one job name or, without that, one job or array id.
  std::uint32_t series = 0;
  std::uint32_t place = 0;
  std::uint32_t start_s = 0;
  float run_s = 0;
  Maybe<float> limit_s;
  State state = State::kUnknown;
  bool is_selected : 1 = false;
  /// Selected, and not set aside.
  bool is_counted : 1 = false;
  bool is_dated : 1 = false;
  bool is_interactive : 1 = false;
  /// Set by a rule whose runs a later one would count again.
  bool is_claimed : 1 = false;

  [[nodiscard]] double end_s() const { return static_cast<double>(start_s) + run_s; }
};

struct Place {
  Symbol cluster = kNoSymbol;
  /// Numbers the partitions of all clusters.
  std::uint32_t partition = 0;
  Symbol nodes = kNoSymbol;
};

/// The runs of the whole table. Rules judge by all of them and count only the selected ones, or
/// else `--state FAILED` would make everything a crash loop, and `--until` would cut chains.
class History {
 public:
  explicit History(const Selection& selection);

  /// Takes a flag for each job of the table. The rules still judge by these runs.
  void set_aside(const std::vector<bool>& jobs);

  /// In no stated order.
  [[nodiscard]] BigVector<Run>& runs() { return runs_; }
  [[nodiscard]] auto runs_by_start() {
    return order_ | std::views::transform([this](std::uint32_t i) -> Run& { return runs_[i]; });
  }
  [[nodiscard]] std::size_t series_count() const { return user_by_series_.size(); }
  [[nodiscard]] Symbol user_of(const Run& run) const { return user_by_series_[run.series]; }
  /// The earliest submission in the run's series that is still pending.
  [[nodiscard]] Maybe<> pending_since_s(const Run& run) const;
  [[nodiscard]] const std::vector<Place>& places() const { return places_; }

  [[nodiscard]] const Job& job(const Run& run) const {
    return run.is_selected ? *selection_.gpu_attempts[run.index].job
                           : selection_.table.jobs[run.index];
  }
  /// What lies in the window of a selected run, or of its part after the first `skipped_s`.
  [[nodiscard]] double gpu_s(const Run& run) const {
    return selection_.gpu_attempts[run.index].gpu_s.value_or(0);
  }
  [[nodiscard]] double gpu_s_after(const Run& run, double skipped_s) const;

  /// Notes when the hours that a rule counts were spent: all through the run, or at its end.
  void stake(const Run& run, double gpu_s);
  void stake_end(const Run& run, double gpu_s);
  [[nodiscard]] std::vector<Stake> take_stakes() { return std::exchange(stakes_, {}); }

 private:
  void gather();
  void sort_by_start();

  const Selection& selection_;
  BigVector<Run> runs_;
  BigVector<std::uint32_t> order_;
  BigVector<Symbol> user_by_series_;
  std::unordered_map<std::uint32_t, Maybe<>> pending_since_s_;
  std::vector<Place> places_;
  std::vector<Stake> stakes_;
};

/// `123` for the array task `123_4`; any other id as it is.
std::string_view array_id_of(std::string_view id);

}  // namespace gputally::findings
