#include "history/keep_jobs.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "history/attempt_rows.hpp"
#include "history/corrections.hpp"
#include "history/input_rows.hpp"
#include "history/pool_rows.hpp"
#include "history/stored_jobs.hpp"
#include "ingest/repeats.hpp"

namespace gputally::history {
namespace {

void check_clock(store::Database& database, const JobRecords& records) {
  const std::optional<Clock> clock = clock_of(database);
  for (std::size_t i = 0; clock && i < records.traits.size(); ++i) {
    const InputReport& input = records.table.inputs[i];
    if (input.extent.arrivals + input.extent.ends == 0 || records.traits[i].clock == clock)
      continue;
    throw Error(fmt::format("{} cannot be added to {}: one has dates, and the other counts from an "
                            "unknown origin",
                            input.path, database.path()),
                "Give it a store of its own.");
  }
}

/// Zeros that were in doubt are true ones once their cluster has shown a GPU.
void note_clusters_with_gpus(store::Database& database, const JobTable& table) {
  std::set<Symbol> clusters;
  for (const Job& job : table.jobs) {
    if (job.uses_gpus()) clusters.insert(job.cluster);
  }
  for (const Symbol cluster : clusters) {
    const std::string_view name = table.symbols[cluster];
    if (database.execute("INSERT OR IGNORE INTO clusters_with_gpus VALUES (?)", {name}) == 0)
      continue;
    database.execute(
        "UPDATE attempts SET gpus = 0, gpus_doubted = 0 "
        "WHERE gpus_doubted AND (cluster IS NULL OR ? IN ('', cluster))",
        {name});
  }
}

/// One import, from the records to the rows.
class JobImport {
 public:
  JobImport(store::Database& database, JobRecords records)
      : database_(database),
        records_(std::move(records)),
        outlines_(outline_inputs(records_.table)) {}

  KeptJobs keep(bool replaces) {
    is_known_.resize(outlines_.size());
    if (!replaces) drop_known_inputs();
    const std::size_t own_notices = table().notices.size();
    StoredJobs stored(database_);
    stored.add_counterparts(table());
    rows_ = stored.put_before(records_);
    table().notices.resize(own_notices);
    const std::size_t stored_inputs = rows_.inputs.size();
    replaces ? remove_replaced() : check_against_stored(records_);

    before_.append(std::span(table().jobs).first(records_.settled));
    const Fates fates = settle_records(records_);
    write_inputs();
    write_attempts(fates);
    if (replaces) remove_earlier_readings(stored_inputs);

    kept_.inputs.assign(table().inputs.begin() + static_cast<std::ptrdiff_t>(stored_inputs),
                        table().inputs.end());
    return std::move(kept_);
  }

 private:
  JobTable& table() { return records_.table; }

  void drop_known_inputs() {
    for (std::size_t i = 0; i < outlines_.size(); ++i)
      is_known_[i] = is_imported(database_, outlines_[i]);
    std::vector<bool> is_repeat;
    for (const Job& job : table().jobs) is_repeat.push_back(is_known_[job.input]);
    remove_duplicates(table(), is_repeat);
  }

  void remove_replaced() {
    const Replaced replaced = replace_stored(records_);
    std::size_t left = 0;
    std::vector<std::int64_t> attempts;
    for (std::size_t record = 0; record < table().jobs.size(); ++record) {
      const bool is_stored = record < records_.settled;
      if (is_stored && replaced.is_gone[record]) {
        remove(record);
        continue;
      }
      if (is_stored) attempts.push_back(rows_.attempts[record]);
      table().jobs[left++] = table().jobs[record];
    }
    table().jobs.resize(left);
    records_.settled = attempts.size();
    rows_.attempts = std::move(attempts);
    kept_.updated -= replaced.unchanged;
  }

  /// A file that has come again, perhaps in another zone, is listed once.
  void remove_earlier_readings(std::size_t stored) {
    for (std::size_t i = 0; i < outlines_.size(); ++i) {
      const InputReport& input = table().inputs[stored + i];
      database_.execute(
          "DELETE FROM inputs WHERE input < ? AND path = ? AND rows = ? AND NOT holds_samples AND "
          "coalesce(abs(last_s - ?), 0) <= 14 * 3600 AND input NOT IN (SELECT input FROM attempts)",
          {rows_.inputs[stored], input.path, input.rows, outlines_[i].last_s});
    }
  }

  void write_inputs() {
    const std::size_t stored = rows_.inputs.size();
    for (std::size_t i = 0; i < stored; ++i) {
      database_.execute("UPDATE inputs SET duplicates = ?2 WHERE input = ?1 AND duplicates <> ?2",
                        {rows_.inputs[i], table().inputs[i].duplicates});
    }
    for (std::size_t i = 0; i < outlines_.size(); ++i) {
      rows_.inputs.push_back(is_known_[i] ? kNoRow
                                          : write_input(database_, table().inputs[stored + i],
                                                        records_.traits[stored + i], outlines_[i]));
    }
    for (Notice& notice : table().notices) {
      // The count of merged records takes in those of earlier imports.
      if (notice.id == "records-merged" || notice.input.value_or(stored) < stored) continue;
      if (notice.input) *notice.input -= stored;
      kept_.notices.push_back(std::move(notice));
    }
    write_notices(database_, kept_.notices, std::span(rows_.inputs).subspan(stored));
  }

  void write_attempts(const Fates& fates) {
    AttemptWriter writer(database_, table());
    const Job* next = table().jobs.data();
    for (std::size_t record = 0; record < fates.is_gone.size(); ++record) {
      const bool is_stored = record < before_.size();
      if (fates.is_gone[record]) {
        if (is_stored) remove(record);
        continue;
      }
      AttemptRow row{.input = rows_.inputs[next->input], .job = *next};
      ++next;
      row.are_gpus_doubted = !fates.is_doubted.empty() && fates.is_doubted[record] &&
                             !row.job.gpus && may_hide_gpus(records_.traits[row.job.input]);
      if (is_stored) {
        // It was read with the zero that is in doubt.
        if (row.are_gpus_doubted) before_[record].gpus = {};
        if (is_same_row(table(), before_[record], row.job)) continue;
        // To be mentioned again is no change.
        before_[record].input = row.job.input;
        if (is_same_row(table(), before_[record], row.job)) --kept_.updated;
        row.attempt = rows_.attempts[record];
        remove(record);
      }
      writer.write(row);
      ++kept_.added;
    }
  }

  void remove(std::size_t record) {
    database_.execute("DELETE FROM attempts WHERE attempt = ?", {rows_.attempts[record]});
    --kept_.added;
    ++kept_.updated;
  }

  store::Database& database_;
  JobRecords records_;
  /// These two are of the new inputs alone.
  std::vector<Outline> outlines_;
  std::vector<bool> is_known_;
  StoredJobs::Rows rows_;
  /// The stored attempts as they were read.
  BigVector<Job> before_;
  KeptJobs kept_;
};

}  // namespace

KeptJobs keep_jobs(store::Database& database, JobRecords records, const HostUses& hosts,
                   bool replaces) {
  check_clock(database, records);
  note_clusters_with_gpus(database, records.table);
  keep_reported_use(database, records.table);
  keep_host_uses(database, hosts);
  keep_pools(database, records.table.pools);
  return JobImport(database, std::move(records)).keep(replaces);
}

void keep_sample_inputs(store::Database& database, const JobTable& table, Period period) {
  std::vector<Outline> outlines = outline_inputs(table);
  std::vector<std::int64_t> rows;
  for (std::size_t i = 0; i < outlines.size(); ++i) {
    outlines[i].first_s = period.begin_s;
    outlines[i].last_s = period.end_s;
    // A folder that grows brings its old files again, and a log that is rotated its old name.
    std::error_code failure;
    const std::string& path = table.inputs[i].path;
    const auto changed = std::filesystem::last_write_time(path, failure);
    const bool is_file = !failure && std::filesystem::is_regular_file(path, failure);
    if (is_file) outlines[i].fingerprint ^= changed.time_since_epoch().count();
    const bool is_listed =
        is_file &&
        !database
             .query("SELECT 1 FROM inputs WHERE fingerprint = ? LIMIT 1", {outlines[i].fingerprint})
             .empty();
    const bool is_new = table.inputs[i].holds_samples && !is_listed;
    rows.push_back(is_new ? write_input(database, table.inputs[i], {}, outlines[i]) : kNoRow);
  }
  write_notices(database, table.notices, rows);
}

}  // namespace gputally::history
