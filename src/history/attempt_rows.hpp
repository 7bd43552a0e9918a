#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "history/cells.hpp"
#include "model/job_table.hpp"

/// A `Job` as a row of the table `attempts`.
namespace gputally::history {

// These, with `kJobSymbols`, are in the order of the table's columns.
inline constexpr std::array kJobNumbers{&Job::submit_s, &Job::eligible_s, &Job::start_s,
                                        &Job::end_s,    &Job::run_s,      &Job::wait_s,
                                        &Job::gpus};
inline constexpr std::array kSmallJobNumbers{&Job::limit_s, &Job::cpus, &Job::node_count,
                                             &Job::memory_mib};

/// The range of `span_bits`, whose last value is that of an attempt which has yet to end.
inline constexpr int kLeastSpanBits = 10;
inline constexpr int kUnfinishedSpanBits = 63;

/// The earliest and latest of an attempt's times.
Maybe<> first_time_s(const Job& job);
Maybe<> last_time_s(const Job& job);

/// Whether the two would be written alike.
bool is_same_row(const JobTable& table, const Job& a, const Job& b);

struct AttemptRow {
  /// Nothing for one that is new.
  std::optional<std::int64_t> attempt;
  std::int64_t input = 0;
  Job job;
  bool are_gpus_doubted = false;
};

/// Takes a row of `SELECT * FROM attempts`. Its texts go into the table, and the job does not.
AttemptRow read_attempt(const store::Statement& row, JobTable& table);

class AttemptWriter {
 public:
  AttemptWriter(store::Database& database, const JobTable& table);
  void write(const AttemptRow& row);

 private:
  const JobTable& table_;
  CellWriter cells_;
};

}  // namespace gputally::history
