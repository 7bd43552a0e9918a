#include "history/stored_jobs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "history/attempt_rows.hpp"
#include "history/input_rows.hpp"
#include "model/host_list.hpp"

namespace gputally::history {
namespace {

/// Findings judge a run by the others around it.
constexpr double kContextSeconds = 90 * kDay;

void sort_out(std::vector<std::int64_t>& rows) {
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
}

/// The inputs of jobs, or of samples, that reach into a period or have no times.
std::vector<std::int64_t> inputs_during(store::Database& database, Period period,
                                        bool hold_samples) {
  std::vector<std::int64_t> rows;
  database.for_each_row(
      "SELECT input FROM inputs WHERE holds_samples = ? AND "
      "(first_s IS NULL OR (last_s >= ? AND first_s <= ?)) ORDER BY input",
      {hold_samples, period.begin_s, period.end_s},
      [&](const store::Statement& row) { rows.push_back(row.whole(0)); });
  return rows;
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
  records.traits.insert(records.traits.begin(), traits.begin(), traits.end());
  std::ranges::rotate(table.inputs, table.inputs.begin() + static_cast<std::ptrdiff_t>(own));
  for (Job& job : table.jobs) job.input += static_cast<std::uint16_t>(rows.size());
  for (Notice& notice : table.notices) {
    if (notice.input) notice.input = (*notice.input + rows.size()) % table.inputs.size();
  }
}

/// What must be read for a report on `window`; nothing if that is all there is. The period that an
/// input covers is inferred from all its jobs, so each that reaches into the window is read whole.
std::optional<Period> reach_of(store::Database& database, Period window) {
  const store::Row edges = database.query(
      "SELECT min(first_s), max(last_s), min(iif(last_s >= ?1 AND first_s <= ?2, first_s, NULL)), "
      "max(iif(last_s >= ?1 AND first_s <= ?2, last_s, NULL)) FROM inputs WHERE has_jobs",
      {window.begin_s, window.end_s})[0];
  const Period reach{.begin_s = *least(window.begin_s - kContextSeconds, edges[2].number()),
                     .end_s = *greatest(window.end_s + kContextSeconds, edges[3].number())};
  const bool leaves_out = edges[0].number() < reach.begin_s || edges[1].number() > reach.end_s;
  return leaves_out ? std::optional(reach) : std::nullopt;
}

/// Nothing if too little lies there to tell a zero from what the store cannot know.
std::optional<JobTable> read_part(store::Database& database, Period reach) {
  StoredJobs stored(database);
  stored.add_during(reach);
  stored.add_undated();
  for (const std::int64_t input : inputs_during(database, reach, false)) stored.add_input(input);
  JobTable table = stored.table();
  if (std::ranges::none_of(table.jobs, &Job::uses_gpus)) return std::nullopt;
  table.notices.push_back(
      {.id = "store-read-in-part",
       .text = "Only the jobs within about 90 days of the window were read from the store. The "
               "findings judge by those, and the inputs and the period covered are theirs."});
  return table;
}

}  // namespace

void StoredJobs::choose(std::string_view sql, store::Parameters parameters) {
  database_.for_each_row(sql, parameters,
                         [&](const store::Statement& row) { attempts_.push_back(row.whole(0)); });
}

void StoredJobs::add_family(std::string_view id) {
  const std::string_view family = family_of(id);
  choose("SELECT attempt FROM attempts INDEXED BY attempts_by_family WHERE family = ?", {family});
  if (const auto raw_id = parse_digits(family)) {
    choose(
        "SELECT attempt FROM attempts INDEXED BY attempts_by_raw_id "
        "WHERE raw_id = ? AND raw_id <> id",
        {*raw_id});
  }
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
      for_each_host(row.bytes(1), [&](std::string_view node) { is_wanted |= nodes.contains(node); });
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
  if (database_.query("SELECT 1 FROM attempts LIMIT 1").empty()) return;
  std::unordered_set<std::string_view> families;
  // Rows without ids are known by their times.
  Maybe<> first_s;
  Maybe<> last_s;
  bool has_undated = false;
  for (const Job& job : records.jobs) {
    const std::string_view family = family_of(records, job);
    if (family.empty()) {
      first_s = least(first_s, first_time_s(job));
      last_s = greatest(last_s, last_time_s(job));
      has_undated |= !first_time_s(job);
      continue;
    }
    if (families.insert(family).second) add_family(family);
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
    if (row.are_gpus_doubted) row.job.gpus = 0.0;
    jobs.push_back(row.job);
    rows.attempts.push_back(row.attempt.value_or(kNoRow));
    input_by_job.push_back(row.input);
    if (rows.inputs.empty() || rows.inputs.back() != row.input) rows.inputs.push_back(row.input);
  };
  if (is_everything_) {
    database_.for_each_row("SELECT input FROM inputs WHERE NOT holds_samples", {},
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
  database_.for_each_row("SELECT cluster FROM clusters_with_gpus", {},
                         [&](const store::Statement& row) {
                           records.clusters_with_gpus.insert(
                               table.symbols.intern(CellReader(row).view()));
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

JobTable read_history(store::Database& database, Period window, JobRecords beside) {
  // Files of jobs may reach anywhere, and bear on the period covered.
  const auto reach = beside.table.inputs.empty() ? reach_of(database, window) : std::nullopt;
  std::optional<JobTable> table = reach ? read_part(database, *reach) : std::nullopt;
  if (table) {
    table->notices.insert(table->notices.end(), beside.table.notices.begin(),
                          beside.table.notices.end());
  } else {
    StoredJobs stored(database);
    stored.add_everything();
    table = stored.table(std::move(beside));
  }
  const Period around{.begin_s = window.begin_s - kContextSeconds,
                      .end_s = window.end_s + kContextSeconds};
  read_inputs(database, inputs_during(database, around, true), *table);
  return *std::move(table);
}

}  // namespace gputally::history
