#include "ingest/samples/tenancy.hpp"

#include <algorithm>

#include "base/vectorised.hpp"

namespace gputally {
namespace {

/// One job's logger can outlive it by a moment.
constexpr std::int64_t kHandOverMs = 10'000;

void widen(samples::TimeRange& span, const samples::TimeRange& more) {
  span = {.first_ms = std::min(span.first_ms, more.first_ms),
          .last_ms = std::max(span.last_ms, more.last_ms)};
}

/// Time may go back within a chunk.
GPUTALLY_VECTORISED samples::TimeRange range_of(std::span<const std::int64_t> times_ms) {
  std::int64_t first_ms = INT64_MAX;
  std::int64_t last_ms = INT64_MIN;
  for (const std::int64_t time_ms : times_ms) {
    first_ms = std::min(first_ms, time_ms);
    last_ms = std::max(last_ms, time_ms);
  }
  return {.first_ms = first_ms, .last_ms = last_ms};
}

}  // namespace

void Tenancy::count_turn(OwnerId owner, std::int64_t first_ms) {
  if (std::exchange(owner_, owner) == owner) return;
  span_ = &spans_.try_emplace(owner, first_ms, first_ms).first->second;
  // Jobs that share a GPU have one reading, listed for each of them at the same instant.
  ++(rows_ > 0 && first_ms == last_ms_ ? shared_instants_ : turns_);
}

void Tenancy::add(const samples::Rows& rows) {
  if (rows.owner <= kSeveralOwners || rows.count == 0) return;
  const std::int64_t first_ms = rows.times_ms[0];
  if (rows_ == 0) std::tie(first_owner_, first_ms_) = std::pair(rows.owner, first_ms);
  const bool is_turn = rows.owner != owner_;
  count_turn(rows.owner, first_ms);
  // A turn is judged by its first row, so that where a chunk ends changes nothing.
  ++rows_;
  if (is_turn) is_turn_interleaved_ = is_interleaved();
  most_turns_over_rows_ = std::max(most_turns_over_rows_, turns_over_rows());
  most_turns_over_shared_ = std::max(most_turns_over_shared_, turns_over_shared());
  rows_ += static_cast<std::int64_t>(rows.count) - 1;
  last_ms_ = rows.times_ms[rows.count - 1];
  widen(*span_, range_of({rows.times_ms, rows.count}));
}

bool Tenancy::is_interleaved() const {
  return turns_over_shared() > 4 * std::ssize(spans_) && turns_over_rows() > 0;
}

bool Tenancy::may_interleave_in(const Tenancy& later) const {
  if (is_turn_interleaved_) return true;
  return rows_ > 0 && turns_over_rows() + later.most_turns_over_rows_ > 0 &&
         turns_over_shared() + later.most_turns_over_shared_ > 4 * std::ssize(spans_);
}

void Tenancy::append(const Tenancy& later) {
  if (later.rows_ == 0) return;
  count_turn(later.first_owner_, later.first_ms_);
  // It took its first row for a turn.
  turns_ += later.turns_ - 1;
  shared_instants_ += later.shared_instants_;
  rows_ += later.rows_;
  for (const auto& [owner, span] : later.spans_)
    widen(spans_.try_emplace(owner, span).first->second, span);
  owner_ = later.owner_;
  span_ = &spans_[owner_];
  last_ms_ = later.last_ms_;
}

void Tenancy::renumber(std::span<const OwnerId> owners) {
  for (const auto& [owner, span] : std::exchange(spans_, {})) spans_.emplace(owners[owner], span);
  first_owner_ = owners[first_owner_];
  owner_ = owners[owner_];
}

std::vector<std::pair<OwnerId, std::size_t>> Tenancy::displaced() const {
  if (4 * shared_instants_ > turns_) return {};
  std::vector<std::pair<OwnerId, samples::TimeRange>> jobs(spans_.begin(), spans_.end());
  std::ranges::stable_sort(jobs, {}, [](const auto& job) { return job.second.first_ms; });
  std::vector<std::int64_t> free_from_ms;
  std::vector<std::pair<OwnerId, std::size_t>> moves;
  for (const auto& [owner, span] : jobs) {
    const std::int64_t slack_ms = std::min(kHandOverMs, (span.last_ms - span.first_ms) / 4);
    const std::int64_t needed_ms = span.first_ms + slack_ms;
    auto gpu = std::ranges::find_if(free_from_ms,
                                    [&](std::int64_t free_ms) { return free_ms <= needed_ms; });
    if (gpu == free_from_ms.end()) gpu = free_from_ms.emplace(gpu);
    *gpu = span.last_ms;
    if (gpu != free_from_ms.begin()) moves.emplace_back(owner, gpu - free_from_ms.begin());
  }
  return moves;
}

}  // namespace gputally
