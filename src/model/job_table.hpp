#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/big_vector.hpp"
#include "base/maybe.hpp"
#include "base/symbols.hpp"
#include "model/job.hpp"
#include "model/notice.hpp"
#include "model/reported_use.hpp"
#include "model/site.hpp"

namespace gputally {

struct RejectedRow {
  std::int64_t line = 0;
  /// Holds nothing from the row itself.
  std::string reason;
  std::string excerpt;
};

/// Which column was taken for what.
struct ColumnUse {
  std::string column;
  std::string meaning;
};

/// The edges of one input's records before any merging, from which its coverage is inferred.
struct Extent {
  /// Over submissions or, in an input without them, starts.
  Maybe<> first_arrival_s;
  Maybe<> last_arrival_s;
  std::int64_t arrivals = 0;
  Maybe<> first_start_s;
  Maybe<> last_start_s;
  Maybe<> first_end_s;
  Maybe<> last_end_s;
  std::int64_t ends = 0;
  /// When the export was made, as its running jobs tell: the latest start plus elapsed time.
  Maybe<> taken_s;
  /// If so, a job without an eligible time was held.
  bool tells_eligible = false;

  void add(const Job& job);
};

/// What became of one file.
struct InputReport {
  std::string path;
  /// Such as `sacct`, `sacct-json` or `acme-kalos`.
  std::string format;
  /// Data records, steps and rejects included.
  std::int64_t rows = 0;
  std::int64_t steps = 0;
  std::int64_t rejected = 0;
  /// Records of an attempt that another record also describes.
  std::int64_t duplicates = 0;
  std::vector<RejectedRow> first_rejected;
  std::vector<ColumnUse> columns;
  /// Whether it holds telemetry. If so, its extent is empty.
  bool holds_samples = false;
  Extent extent;
};

enum class Clock : std::uint8_t {
  kUnix,
  kRelative,  ///< Seconds from an unknown origin: there are no dates, months or weekdays.
};

/// Every attempt in the inputs, once, in the order read. All texts are clean UTF-8.
struct JobTable {
  BigVector<Job> jobs;
  TextList ids;
  Symbols symbols;
  Clock clock = Clock::kUnix;
  /// The latest time up to which an unfinished job was counted; missing if there is none.
  Maybe<> as_of_s;
  /// Whether any input came from `gputally example`.
  bool simulated = false;
  /// The capacity, where an input lists machines.
  std::vector<GpuPool> pools;
  /// Utilisation that came with the jobs, or in a table of figures for each job.
  std::vector<ReportedUse> reported_use;
  /// Whether the jobs were made from the labels of samples, there being no export of jobs.
  bool is_from_labels = false;
  std::vector<InputReport> inputs;
  std::vector<Notice> notices;

  [[nodiscard]] std::string_view id_of(const Job& job) const { return ids[job.id]; }
};

bool has_notice(const JobTable& table, std::string_view id);

/// The cluster name by which the output of `gputally example` is known, however it is cut or saved.
inline constexpr std::string_view kSimulatedCluster = "simulated";

}  // namespace gputally
