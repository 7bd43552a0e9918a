#include "history/read_history.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "history/input_rows.hpp"
#include "history/stored_jobs.hpp"

namespace gputally::history {
namespace {

/// Findings judge a run by the others around it.
constexpr double kContextSeconds = 90 * kDay;

Period with_context(Period window) {
  return {.begin_s = window.begin_s - kContextSeconds, .end_s = window.end_s + kContextSeconds};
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

/// What must be read for a report on `window`; nothing if that is all there is.
std::optional<Period> reach_of(store::Database& database, Period window) {
  const store::Row edges = database.query(
      "SELECT min(first_s), max(last_s), max(iif(first_s <= ?2, last_s, NULL)), "
      "min(iif(last_s >= ?1, first_s, NULL)) FROM inputs WHERE has_jobs",
      {window.begin_s, window.end_s})[0];
  // A window that no input covers takes in the nearest, so that the report can say which do.
  const Period reach = with_context({.begin_s = *least(window.begin_s, edges[2].number()),
                                     .end_s = *greatest(window.end_s, edges[3].number())});
  const bool leaves_out = edges[0].number() < reach.begin_s || edges[1].number() > reach.end_s;
  return leaves_out ? std::optional(reach) : std::nullopt;
}

/// Whether any of its edges lay outside.
bool cut_extent(Extent& extent, Period reach) {
  bool is_cut = false;
  for (const auto edge : kExtentEdges) {
    Maybe<>& time_s = extent.*edge;
    if (!(time_s < reach.begin_s || time_s > reach.end_s)) continue;
    time_s = std::clamp(*time_s, reach.begin_s, reach.end_s);
    is_cut = true;
  }
  return is_cut;
}

/// Makes the first `stored` inputs look as if they had been exported for `reach` alone, since the
/// period that one covers is inferred from how its jobs lie between its edges.
void cut_inputs(JobTable& table, std::size_t stored, Period reach) {
  std::vector<Extent> read(table.inputs.size());
  for (const Job& job : table.jobs) read[job.input].add(job);
  for (std::size_t i = 0; i < stored; ++i) {
    Extent& extent = table.inputs[i].extent;
    if (!cut_extent(extent, reach)) continue;
    // A count of zero would say that it has no such times at all.
    extent.arrivals = std::min(extent.arrivals, std::max<std::int64_t>(1, read[i].arrivals));
    extent.ends = std::min(extent.ends, std::max<std::int64_t>(1, read[i].ends));
  }
}

JobTable read_reach(store::Database& database, Period reach, JobRecords beside) {
  StoredJobs stored(database);
  stored.add_during(reach);
  stored.add_undated();
  // They tell up to when running jobs are counted.
  stored.add_unfinished();
  for (const std::int64_t input : inputs_during(database, reach, false)) stored.add_input(input);
  const std::size_t files = beside.table.inputs.size();
  JobTable table = stored.table(std::move(beside));
  cut_inputs(table, table.inputs.size() - files, reach);
  table.notices.push_back(
      {.id = "store-read-in-part",
       .text = "Only the jobs within 90 days of the window were read from the store. The findings "
               "judge by those, and the inputs and the period covered are theirs."});
  return table;
}

JobTable read_everything(store::Database& database, JobRecords beside) {
  StoredJobs stored(database);
  stored.add_everything();
  return stored.table(std::move(beside));
}

}  // namespace

JobTable read_history(store::Database& database, Period window, JobRecords beside) {
  const std::optional<Period> reach = reach_of(database, window);
  JobTable table = reach ? read_reach(database, *reach, std::move(beside))
                         : read_everything(database, std::move(beside));
  read_inputs(database, inputs_during(database, with_context(window), true), table);
  return table;
}

}  // namespace gputally::history
