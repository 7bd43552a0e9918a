#include "history/stored_jobs.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "formats/jobs/layouts/layouts.hpp"
#include "history/attempt_rows.hpp"
#include "history/input_rows.hpp"
#include "history/pool_rows.hpp"
#include "model/host_list.hpp"

namespace gputally::history {
namespace {

/// Far beyond any time that a reader lets in. A report would never get through so many months.
void refuse_if_absurd(const store::Database& database, Maybe<> time_s) {
  constexpr double kAbsurdSeconds = 1e11;
  if (!(time_s > kAbsurdSeconds || time_s < -kAbsurdSeconds)) return;
  throw Error(fmt::format("{} holds an impossible time", database.path()),
              "It was changed by hand or damaged. Restore it from a copy.");
}

void sort_out(std::vector<std::int64_t>& rows) {
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
}

/// `123` for `123_4` and `123+1`; any other id as it is.
std::string_view family_of(std::string_view id) {
  const std::string_view head = id.substr(0, id.find_first_of("_+"));
  return parse_digits(head) ? head : id;
}

/// Puts the stored inputs before those that the records have, whose numbers change.
void put_inputs_before(store::Database& database, const std::vector<std::int64_t>& rows,
                       JobRecords& records) {
  JobTable& table = records.table;
  const std::size_t own = table.inputs.size();
  if (rows.size() + own > limits::kInputFiles) {
    throw Error(fmt::format("{} holds more than {} of jobs for this period", database.path(),
                            counted(limits::kInputFiles, "input")),
                "Give --since, or remove old ones with `gputally store prune`.");
  }
  const std::vector<InputTraits> traits = read_inputs(database, rows, table);
  for (const InputReport& input : std::span(table.inputs).subspan(own)) {
    for (const auto edge : kExtentEdges) refuse_if_absurd(database, input.extent.*edge);
  }
  records.traits.insert(records.traits.begin(), traits.begin(), traits.end());
  std::ranges::rotate(table.inputs, table.inputs.begin() + static_cast<std::ptrdiff_t>(own));
  for (Job& job : table.jobs) job.input += static_cast<std::uint16_t>(rows.size());
  for (Notice& notice : table.notices) {
    if (notice.input) notice.input = (*notice.input + rows.size()) % table.inputs.size();
  }
}

}  // namespace

void StoredJobs::choose(std::string_view sql, store::Parameters parameters) {
  database_.for_each_row(sql, parameters,
                         [&](const store::Statement& row) { attempts_.push_back(row.whole(0)); });
}

void StoredJobs::add_members(std::string_view head, char mark) {
  choose("SELECT attempt FROM attempts INDEXED BY attempts_by_id WHERE id > ? AND id < ?",
         {std::string(head) + mark, std::string(head) + static_cast<char>(mark + 1)});
}

bool StoredJobs::has_id_beginning(std::string_view head) {
  if (!gap_begin_ || head < *gap_begin_ || (gap_end_ && head > *gap_end_)) {
    gap_begin_ = head;
    gap_end_.reset();
    database_.for_each_row(
        "SELECT id FROM attempts INDEXED BY attempts_by_id WHERE id >= ? ORDER BY id LIMIT 1",
        {head}, [&](const store::Statement& row) { gap_end_ = row.bytes(0); });
  }
  return gap_end_ && gap_end_->starts_with(head);
}

void StoredJobs::add_family(std::string_view id) {
  const std::string_view family = family_of(id);
  const auto raw_id = parse_digits(family);
  if (has_id_beginning(family)) {
    choose("SELECT attempt FROM attempts INDEXED BY attempts_by_id WHERE id = ?", {family});
    if (raw_id) add_members(family, '_');
    if (raw_id) add_members(family, '+');
  }
  if (!last_raw_id_) {
    last_raw_id_ =
        database_
            .query(
                "SELECT coalesce((SELECT raw_id FROM attempts INDEXED BY "
                "attempts_by_raw_id WHERE raw_id <> id ORDER BY 1 DESC LIMIT 1), 0)")[0][0]
            .whole();
  }
  if (!raw_id || std::cmp_greater(*raw_id, *last_raw_id_)) return;
  choose(
      "SELECT attempt FROM attempts INDEXED BY attempts_by_raw_id "
      "WHERE raw_id = ? AND raw_id <> id",
      {*raw_id});
}

void StoredJobs::add_earlier_runs(std::string_view cluster, std::string_view user,
                                  std::string_view name, double before_s, int most) {
  const std::size_t enough = attempts_.size() + most;
  for (auto era = static_cast<std::int64_t>(before_s / 2097152) + 1; attempts_.size() < enough;) {
    const auto earlier = database_.query(
        "SELECT CAST(start_s / 2097152 AS INTEGER) FROM attempts INDEXED BY attempts_by_name WHERE "
        "start_s IS NOT NULL AND CAST(start_s / 2097152 AS INTEGER) < ? ORDER BY 1 DESC LIMIT 1",
        {era});
    if (earlier.empty()) return;
    era = earlier[0][0].whole();
    choose(
        "SELECT attempt FROM attempts INDEXED BY attempts_by_name "
        "WHERE CAST(start_s / 2097152 AS INTEGER) = ? AND user IS ? AND name IS ? AND start_s < ? "
        "AND cluster IS ? ORDER BY start_s DESC LIMIT ?",
        {era, text_or_null(user), text_or_null(name), before_s, text_or_null(cluster),
         enough - attempts_.size()});
  }
}

void StoredJobs::add_during(Period period, const std::set<std::string, std::less<>>& nodes) {
  const auto take = [&](const store::Statement& row) {
    bool is_wanted = nodes.empty();
    if (!is_wanted)
      for_each_host(row.bytes(1),
                    [&](std::string_view node) { is_wanted |= nodes.contains(node); });
    if (is_wanted) attempts_.push_back(row.whole(0));
  };
  // One that reaches into the period began no earlier than its own length before it.
  for (int bits = kLeastSpanBits; bits <= kUnfinishedSpanBits; ++bits) {
    database_.for_each_row(
        "SELECT attempt, nodes FROM attempts INDEXED BY attempts_by_time "
        "WHERE span_bits = ? AND first_s BETWEEN ? AND ? AND (last_s >= ? OR ?)",
        {bits, period.begin_s - std::ldexp(1, bits), period.end_s, period.begin_s,
         bits == kUnfinishedSpanBits},
        take);
  }
}

void StoredJobs::add_unfinished() {
  choose("SELECT attempt FROM attempts INDEXED BY attempts_by_time WHERE span_bits = ?",
         {kUnfinishedSpanBits});
}

void StoredJobs::add_undated() {
  choose(
      "SELECT attempt FROM attempts INDEXED BY attempts_by_time "
      "WHERE span_bits IN (?, ?) AND first_s IS NULL",
      {kLeastSpanBits, kUnfinishedSpanBits});
}

void StoredJobs::add_counterparts(const JobTable& records) {
  if (!holds_attempts(database_)) return;
  std::unordered_set<std::string_view> families;
  // Rows without ids are known by their times.
  Maybe<> first_s;
  Maybe<> last_s;
  bool has_undated = false;
  for (const Job& job : records.jobs) {
    // In the PAI trace, the tasks `JOB/TASK` take their owner from the row of their job.
    const std::string& format = records.inputs[job.input].format;
    const bool is_pai = format == kPaiJobsFormat || format == kPaiTasksFormat;
    std::string_view id = records.id_of(job);
    const std::string_view family = is_pai ? take_until(id, '/') : family_of(id);
    if (family.empty()) {
      first_s = least(first_s, first_time_s(job));
      last_s = greatest(last_s, last_time_s(job));
      has_undated |= !first_time_s(job);
      continue;
    }
    if (families.insert(family).second) {
      add_family(family);
      if (is_pai) add_members(family, '/');
    }
    if (job.raw_id != 0 && parse_digits(family) != job.raw_id)
      add_family(std::to_string(job.raw_id));
  }
  if (first_s) add_during({.begin_s = *first_s, .end_s = *last_s});
  if (has_undated) add_undated();
}

StoredJobs::Rows StoredJobs::put_before(JobRecords& records) {
  JobTable& table = records.table;
  Rows rows{.inputs = inputs_};
  BigVector<Job> jobs;
  std::vector<std::int64_t> input_by_job;
  const auto take = [&](const store::Statement& each) {
    AttemptRow row = read_attempt(each, table);
    for (const auto member : kJobNumbers) refuse_if_absurd(database_, row.job.*member);
    if (row.are_gpus_doubted) row.job.gpus = 0.0;
    jobs.push_back(row.job);
    rows.attempts.push_back(row.attempt.value_or(kNoRow));
    input_by_job.push_back(row.input);
    if (rows.inputs.empty() || rows.inputs.back() != row.input) rows.inputs.push_back(row.input);
  };
  if (is_everything_) {
    database_.for_each_row(
        "SELECT input FROM inputs WHERE NOT holds_samples", {},
        [&](const store::Statement& row) { rows.inputs.push_back(row.whole(0)); });
    database_.for_each_row("SELECT * FROM attempts ORDER BY attempt", {}, take);
  } else {
    sort_out(attempts_);
    for (const std::int64_t attempt : attempts_)
      database_.for_each_row("SELECT * FROM attempts WHERE attempt = ?", {attempt}, take);
  }

  sort_out(rows.inputs);
  put_inputs_before(database_, rows.inputs, records);
  const Symbol simulated = table.symbols.find(kSimulatedCluster);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    jobs[i].input = static_cast<std::uint16_t>(
        std::ranges::lower_bound(rows.inputs, input_by_job[i]) - rows.inputs.begin());
    table.simulated |= simulated != kNoSymbol && jobs[i].cluster == simulated;
  }
  records.settled = jobs.size();
  jobs.append(table.jobs);
  table.jobs = std::move(jobs);
  database_.for_each_row(
      "SELECT cluster FROM clusters_with_gpus", {}, [&](const store::Statement& row) {
        records.clusters_with_gpus.insert(table.symbols.intern(CellReader(row).view()));
      });
  return rows;
}

JobTable StoredJobs::table(JobRecords beside) {
  if (!is_everything_) add_counterparts(beside.table);
  put_before(beside);
  read_reported_use(database_, beside.table, is_everything_);
  beside.table.pools = read_pools(database_, beside.table.pools);
  settle_records(beside);
  return std::move(beside.table);
}

std::optional<Clock> clock_of(store::Database& database) {
  const auto rows = database.query(
      "SELECT has_relative_times FROM inputs WHERE arrivals + ends > 0 ORDER BY input LIMIT 1");
  if (rows.empty()) return std::nullopt;
  return rows[0][0].whole() != 0 ? Clock::kRelative : Clock::kUnix;
}

bool holds_attempts(store::Database& database) {
  return !database.query("SELECT 1 FROM attempts LIMIT 1").empty();
}

bool holds_simulated_jobs(store::Database& database) {
  return !database.query("SELECT 1 FROM clusters_with_gpus WHERE cluster = ?", {kSimulatedCluster})
              .empty();
}

}  // namespace gputally::history
