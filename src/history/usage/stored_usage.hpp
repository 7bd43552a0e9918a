#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/cluster/samples/calendar.hpp"
#include "ingest/samples/read_samples.hpp"
#include "store/database.hpp"

/// The telemetry half of a store: docs/history-telemetry.md. Whatever writes must be called within
/// a transaction.
namespace gputally::history {

/// The settings' thresholds are not those by which the store judges samples.
inline constexpr std::string_view kThresholdsNotice = "thresholds-of-store";

struct UsageImport {
  /// Samples that brought something new, and those that the store had covered already.
  std::int64_t samples_added = 0;
  std::int64_t samples_skipped = 0;
  /// Of the samples that were added.
  Period period;
};

/// Keeps what the store does not cover yet, whatever the request's window. As with `read_samples`,
/// the inputs' reports and notices go into `table`. Its jobs and the site's pools only tell the
/// clock, and help to name the samples' nodes and models.
UsageImport import_usage(store::Database& database, const std::vector<SampleInput>& inputs,
                         const SampleRequest& request, JobTable& table);

/// For `import_usage`: a job for each set of nodes that the latest stored attempts held.
JobTable recent_placements(store::Database& database);

struct UsageRequest {
  /// `--since` and `--until`, which may be infinite.
  Period period;
  /// Only these nodes, in any spelling; all if empty.
  std::vector<std::string> nodes;
  samples::Calendar calendar;
  unsigned threads = 1;
  /// The period only surrounds the jobs of interest, so nothing is said of what its edges cut.
  bool is_for_jobs = false;
};

/// The stored telemetry, cut at the edges of the table's jobs; nothing if the store has none there.
/// Notices go into the table. The site takes the thresholds by which the samples were judged.
std::optional<Telemetry> read_usage(store::Database& database, const UsageRequest& request,
                                    Site& site, JobTable& table);

/// What the times of the stored samples count from; nothing if there are none.
std::optional<Clock> usage_clock(store::Database& database);

struct UsageOutline {
  /// One for each device and day.
  std::int64_t records = 0;
  /// The start of the first day, and the last sample.
  Maybe<> first_s;
  Maybe<> last_s;
};
UsageOutline outline_usage(store::Database& database);

/// Copies all that `read_usage` needs for the period into a store that has no telemetry.
void copy_usage(store::Database& from, Period period, store::Database& to);

/// Drops the days, in UTC, that end by `before_s`. Gives the number of records.
std::int64_t prune_usage(store::Database& database, double before_s);

/// Drops the labels that name one of the user's stored attempts, by id or raw id, or that hold the
/// user's name as a word. The hours stay, as no one's. It also takes the name out of logs' paths.
/// Gives the number of labels.
std::int64_t forget_usage_of(store::Database& database, std::string_view user);

}  // namespace gputally::history
