#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "history/side_rows.hpp"
#include "ingest/job_records.hpp"
#include "store/database.hpp"

namespace gputally::history {

/// A choice of a store's attempts. Each `add` goes by an index, so its cost follows what it finds
/// and not the size of the store. An attempt that is added twice is read once.
class StoredJobs {
 public:
  explicit StoredJobs(store::Database& database) : database_(database) {}

  /// All that `123`, `123_4` or `123+1` can mean, on any cluster: the whole array or heterogeneous
  /// job, and any task with that raw id.
  void add_family(std::string_view id);
  /// The last `most` that started before `before_s`. An empty text matches only an unknown one.
  void add_earlier_runs(std::string_view cluster, std::string_view user, std::string_view name,
                        double before_s, int most);
  /// Those that waited or ran at some time in `period`, or are unfinished. With `nodes`, only those
  /// that held any of them.
  void add_during(Period period, const std::set<std::string, std::less<>>& nodes = {});
  void add_unfinished();
  void add_undated();
  /// Those that one of the records may repeat or bring up to date.
  void add_counterparts(const JobTable& records);
  /// Lists this input even if none of its attempts is chosen.
  void add_input(std::int64_t input) { inputs_.push_back(input); }
  /// Every attempt, and every figure that was reported, though it be of no attempt.
  void add_everything() { is_everything_ = true; }

  /// The row of each attempt and input that was put in front.
  struct Rows {
    std::vector<std::int64_t> attempts;
    std::vector<std::int64_t> inputs;
  };
  /// Puts the attempts in front of the records as settled ones, and likewise their inputs.
  Rows put_before(JobRecords& records);

  /// The attempts, their inputs and notices, their reported use and the listed capacity, merged
  /// with `beside`.
  [[nodiscard]] JobTable table(JobRecords beside = {});

 private:
  void choose(std::string_view sql, store::Parameters parameters);
  /// Those whose id is `head`, `mark` and more.
  void add_members(std::string_view head, char mark);

  /// Whether any id begins so. Ids that count up are mostly answered from the last look.
  bool has_id_beginning(std::string_view head);

  store::Database& database_;
  /// No id lies from the first of these up to the second, which is absent if none follows.
  std::optional<std::string> gap_begin_;
  std::optional<std::string> gap_end_;
  std::optional<std::int64_t> last_raw_id_;
  std::vector<std::int64_t> attempts_;
  std::vector<std::int64_t> inputs_;
  bool is_everything_ = false;
};

/// What the times of the store's jobs count from; nothing if it has none.
std::optional<Clock> clock_of(store::Database& database);
bool holds_attempts(store::Database& database);
/// Whether any came from `gputally example`.
bool holds_simulated_jobs(store::Database& database);

}  // namespace gputally::history
