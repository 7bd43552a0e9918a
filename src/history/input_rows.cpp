#include "history/input_rows.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "history/attempt_rows.hpp"

namespace gputally::history {
namespace {

/// Every reading works these out anew, from all that it reads, or they are of one import alone.
constexpr std::array<std::string_view, 11> kPassingNotices{
    "gpus-not-tracked",    "overlap-not-matched",   "records-merged",       "relative-times",
    "settings-used",       "slurm-usage-is-a-peak", "partial-view",         "slurm-events-unknown",
    "slurm-nodes-unknown", "slurm-purged",          "records-unlike-stored"};

bool is_passing(const Notice& notice) {
  return std::ranges::count(kPassingNotices, notice.id) > 0 ||
         (notice.id == "no-gpu-column" && !notice.input);
}

/// A store's fingerprints are only ever compared: were they to change, an input that came again
/// would be merged again, to the same result.
class Fingerprint {
 public:
  void add(std::uint64_t word) {
    hash_ = (hash_ ^ word) * 0xff51afd7ed558ccd;
    hash_ ^= hash_ >> 29;
  }
  void add(std::string_view text) { add(hash_text(text)); }
  void add_number(Maybe<> number) { add(number ? std::bit_cast<std::uint64_t>(*number) : 1); }
  [[nodiscard]] std::int64_t value() const { return std::bit_cast<std::int64_t>(hash_); }

 private:
  std::uint64_t hash_ = 1;
};

void add_job(Fingerprint& print, const JobTable& table, const Job& job) {
  for (const std::string_view text : {table.id_of(job), name_of(job.state), name_of(job.launch)})
    print.add(text);
  for (const std::uint32_t whole : {job.raw_id, job.tasks, job.started ? 1U : 0U}) print.add(whole);
  for (const auto member : kJobSymbols) print.add(table.symbols[job.*member]);
  for (const auto member : kJobNumbers) print.add_number(job.*member);
  for (const auto member : kSmallJobNumbers) print.add_number((job.*member).widened());
}

InputTraits read_report(const store::Statement& row, InputReport& input) {
  CellReader cells(row);
  input = {.path = cells.text(),
           .format = cells.text(),
           .rows = cells.whole(),
           .steps = cells.whole(),
           .rejected = cells.whole(),
           .duplicates = cells.whole(),
           .holds_samples = cells.flag()};
  InputTraits traits;
  for (bool* flag :
       {&traits.has_jobs, &traits.has_gpus, &traits.counts_by_tres, &traits.has_local_times})
    *flag = cells.flag();
  traits.clock = cells.flag() ? Clock::kRelative : Clock::kUnix;
  input.extent.tells_eligible = cells.flag();
  input.extent.arrivals = cells.whole();
  input.extent.ends = cells.whole();
  for (const auto edge : kExtentEdges) input.extent.*edge = cells.number();
  return traits;
}

void read_details(store::Database& database, std::int64_t row, InputReport& input) {
  database.for_each_row(
      "SELECT name, meaning FROM input_columns WHERE input = ? ORDER BY position", {row},
      [&](const store::Statement& each) {
        CellReader cells(each);
        input.columns.push_back({.column = cells.text(), .meaning = cells.text()});
      });
  database.for_each_row(
      "SELECT line, reason, excerpt FROM rejected_rows WHERE input = ? ORDER BY position", {row},
      [&](const store::Statement& each) {
        CellReader cells(each);
        input.first_rejected.push_back(
            {.line = cells.whole(), .reason = cells.text(), .excerpt = cells.text()});
      });
}

Notice read_notice(const store::Statement& row, std::size_t input) {
  CellReader cells(row);
  return {.id = cells.text(),
          .level = cells.flag() ? Notice::Level::kWarning : Notice::Level::kNote,
          .text = cells.text(),
          .remedy = cells.text(),
          .command = cells.text(),
          .example = cells.text(),
          .input = cells.flag() ? std::nullopt : std::optional(input)};
}

}  // namespace

std::vector<Outline> outline_inputs(const JobTable& table) {
  std::vector<Outline> outlines(table.inputs.size());
  std::vector<Fingerprint> prints(table.inputs.size());
  for (const Job& job : table.jobs) {
    add_job(prints[job.input], table, job);
    Outline& outline = outlines[job.input];
    outline.first_s = least(outline.first_s, first_time_s(job));
    outline.last_s = greatest(outline.last_s, last_time_s(job));
  }
  for (std::size_t i = 0; i < outlines.size(); ++i) {
    const InputReport& input = table.inputs[i];
    if (prints[i].value() == Fingerprint().value()) prints[i].add(input.path);
    prints[i].add(input.format);
    prints[i].add(input.rows);
    for (const auto edge : kExtentEdges) {
      prints[i].add_number(input.extent.*edge);
      outlines[i].first_s = least(outlines[i].first_s, input.extent.*edge);
      outlines[i].last_s = greatest(outlines[i].last_s, input.extent.*edge);
    }
    outlines[i].fingerprint = prints[i].value();
  }
  return outlines;
}

bool is_imported(store::Database& database, const Outline& outline) {
  return !database
              .query("SELECT 1 FROM inputs WHERE fingerprint = ? AND last_s IS ? LIMIT 1",
                     {outline.fingerprint, outline.last_s})
              .empty();
}

std::int64_t write_input(store::Database& database, const InputReport& input,
                         const InputTraits& traits, const Outline& outline) {
  CellWriter cells(database,
                   "INSERT INTO inputs VALUES "
                   "(NULL, ?,?,?,?, ?,?, ?,?,?,?, ?,?,?,?,?,?,?, ?,?, ?,?,?,?,?,?,?)");
  cells.number(unix_now_s());
  cells.whole(outline.fingerprint);
  cells.number(outline.first_s);
  cells.number(outline.last_s);
  cells.text(input.path);
  cells.text(input.format);
  for (const std::int64_t count : {input.rows, input.steps, input.rejected, input.duplicates})
    cells.whole(count);
  for (const bool flag :
       {input.holds_samples, traits.has_jobs, traits.has_gpus, traits.counts_by_tres,
        traits.has_local_times, traits.clock == Clock::kRelative, input.extent.tells_eligible})
    cells.flag(flag);
  cells.whole(input.extent.arrivals);
  cells.whole(input.extent.ends);
  for (const auto edge : kExtentEdges) cells.number(input.extent.*edge);
  cells.write();

  const std::int64_t row = database.query("SELECT last_insert_rowid()")[0][0].whole();
  for (int position = 0; const ColumnUse& use : input.columns) {
    database.execute("INSERT INTO input_columns VALUES (?, ?, ?, ?)",
                     {row, position++, use.column, use.meaning});
  }
  for (int position = 0; const RejectedRow& rejected : input.first_rejected) {
    database.execute("INSERT INTO rejected_rows VALUES (?, ?, ?, ?, ?)",
                     {row, position++, rejected.line, rejected.reason, rejected.excerpt});
  }
  return row;
}

void write_notices(store::Database& database, const std::vector<Notice>& notices,
                   std::span<const std::int64_t> rows) {
  for (const Notice& notice : notices) {
    if (is_passing(notice)) continue;
    for (const std::int64_t row : notice.input ? rows.subspan(*notice.input, 1) : rows) {
      if (row == kNoRow) continue;
      database.execute("INSERT INTO notices VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                       {row, !notice.input, notice.id, notice.level == Notice::Level::kWarning,
                        notice.text, notice.remedy, notice.command, notice.example});
    }
  }
}

std::vector<InputTraits> read_inputs(store::Database& database, std::span<const std::int64_t> rows,
                                     JobTable& table) {
  std::set<std::tuple<std::string, std::string, std::string>> told;
  const auto tell = [&](const Notice& notice) {
    return notice.input || told.emplace(notice.id, notice.text, notice.example).second;
  };
  std::ranges::for_each(table.notices, tell);

  std::vector<InputTraits> traits;
  for (const std::int64_t row : rows) {
    InputReport& input = table.inputs.emplace_back();
    database.for_each_row(
        "SELECT path, format, rows, steps, rejected, duplicates, holds_samples, has_jobs, "
        "has_gpus, counts_by_tres, has_local_times, has_relative_times, tells_eligible, arrivals, "
        "ends, first_arrival_s, last_arrival_s, first_start_s, last_start_s, first_end_s, "
        "last_end_s, taken_s FROM inputs WHERE input = ?",
        {row}, [&](const store::Statement& each) { traits.push_back(read_report(each, input)); });
    if (input.format.empty()) {
      throw Error(fmt::format("{} holds attempts from an input that it lacks", database.path()),
                  "It was changed by hand or damaged. Restore it from a copy.");
    }
    read_details(database, row, input);
    database.for_each_row(
        "SELECT id, is_warning, text, remedy, command, example, is_general FROM notices "
        "WHERE input = ? ORDER BY rowid",
        {row}, [&](const store::Statement& each) {
          Notice notice = read_notice(each, table.inputs.size() - 1);
          if (tell(notice)) table.notices.push_back(std::move(notice));
        });
  }
  return traits;
}

}  // namespace gputally::history
