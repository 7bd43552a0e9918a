#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "history/usage/day.hpp"
#include "model/job_table.hpp"
#include "model/telemetry.hpp"
#include "store/database.hpp"

/// The rows of the telemetry's tables, but for the devices'.
namespace gputally::history {

/// What holds for all the stored samples.
struct UsageFacts {
  /// Only those that judge a sample are kept.
  Thresholds thresholds;
  Clock clock = Clock::kUnix;
  bool has_local_times = false;
  bool is_simulated = false;
};

/// Nothing if no sample is stored.
std::optional<UsageFacts> read_facts(store::Database& database);
void write_facts(store::Database& database, const UsageFacts& facts);
/// Raw samples are gone, so they cannot be judged anew. Warns in the table if the two differ.
void adopt_thresholds(const UsageFacts& facts, Thresholds& thresholds, JobTable& table);

/// As `Day::owners` has it. `day` is one on which that owner was seen.
std::int64_t write_owner(store::Database& database, const Owner& owner, std::int64_t day);
/// Nothing if it was forgotten.
std::optional<Owner> read_owner(store::Database& database, std::int64_t tag);

/// The first and last days that a period touches, also if it is infinite.
struct DayRange {
  explicit DayRange(Period period);

  std::int64_t first;
  std::int64_t last;
};

/// Empty if there is none.
std::string read_record(store::Database& database, std::int64_t device, std::int64_t day);
/// Throws `Error` if the record is damaged.
Day day_in(std::string_view record, std::int64_t number, const std::string& store_name);
/// Adds to what that device has for the day, which must not overlap it.
void write_day(store::Database& database, std::int64_t device, Day day);

}  // namespace gputally::history
