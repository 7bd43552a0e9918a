#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/cluster/samples/track.hpp"

namespace gputally {

/// When each job was seen on a GPU that has no UUID.
///
/// A log made inside a job numbers only that job's GPUs, so two jobs on a node can both have a
/// GPU 0. Jobs that are on one GPU at the same time, with readings of their own, show that.
class Tenancy {
 public:
  void add(const samples::Rows& rows);

  /// Whether it could be interleaved at any time while the rows of `later` were added.
  [[nodiscard]] bool may_interleave_in(const Tenancy& later) const;
  /// As if its rows had been added.
  void append(const Tenancy& later);
  /// For sending it to another process, where it can only be appended.
  auto members() {
    return std::tie(spans_, first_owner_, first_ms_, owner_, last_ms_, rows_, turns_,
                    shared_instants_, most_turns_over_rows_, most_turns_over_shared_);
  }
  void renumber(std::span<const OwnerId> owners);

  /// Whether the jobs take turns almost row by row.
  [[nodiscard]] bool is_interleaved() const;
  /// Whether they did when the last turn began.
  [[nodiscard]] bool is_turn_interleaved() const { return is_turn_interleaved_; }
  /// The jobs that must be on another GPU, each with the number of that GPU, from 1.
  [[nodiscard]] std::vector<std::pair<OwnerId, std::size_t>> displaced() const;

 private:
  void count_turn(OwnerId owner, std::int64_t first_ms);
  [[nodiscard]] std::int64_t turns_over_rows() const { return (4 * turns_) - rows_; }
  [[nodiscard]] std::int64_t turns_over_shared() const { return turns_ - (4 * shared_instants_); }

  std::map<OwnerId, samples::TimeRange> spans_;
  OwnerId first_owner_ = kNoOwner;
  std::int64_t first_ms_ = 0;
  OwnerId owner_ = kNoOwner;
  samples::TimeRange* span_ = nullptr;
  std::int64_t last_ms_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t turns_ = 0;
  std::int64_t shared_instants_ = 0;
  std::int64_t most_turns_over_rows_ = 0;
  std::int64_t most_turns_over_shared_ = 0;
  bool is_turn_interleaved_ = false;
};

}  // namespace gputally
