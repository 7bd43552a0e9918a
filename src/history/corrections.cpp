#include "history/corrections.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "history/attempt_rows.hpp"
#include "ingest/same_attempt.hpp"

namespace gputally::history {
namespace {

/// An id with more attempts recurs, and only those near in time are compared.
constexpr std::size_t kFewAttempts = 64;
constexpr double kWidestZoneSeconds = 14 * kHour;

Maybe<> zone_shift_s(const Job& stored, const Job& record) {
  return (record.submit_s - stored.submit_s).or_else(record.start_s - stored.start_s);
}

class Counterparts {
 public:
  explicit Counterparts(JobRecords& records) : records_(records), by_id_(records.settled) {
    std::iota(by_id_.begin(), by_id_.end(), 0);
    std::ranges::sort(by_id_, {},
                      [&](std::size_t row) { return std::pair(id_at(row), time_s_at(row)); });
  }

  [[nodiscard]] Job& at(std::size_t row) const { return records_.table.jobs[row]; }
  [[nodiscard]] std::span<Job> new_records() const {
    return std::span(records_.table.jobs).subspan(records_.settled);
  }
  [[nodiscard]] bool is_local(const Job& job) const {
    return records_.traits[job.input].has_local_times;
  }

  /// The stored attempts that have the record's id.
  [[nodiscard]] std::span<const std::size_t> of(const Job& record) const {
    const std::string_view id = records_.table.id_of(record);
    if (id.empty()) return {};
    const std::span<const std::size_t> rows =
        std::ranges::equal_range(by_id_, id, {}, [&](std::size_t row) { return id_at(row); });
    if (rows.size() <= kFewAttempts) return rows;
    const auto time_s_of = [&](std::size_t row) { return time_s_at(row); };
    const double time_s = record.placed_s().value_or(0);
    return {std::ranges::lower_bound(rows, time_s - kWidestZoneSeconds, {}, time_s_of),
            std::ranges::upper_bound(rows, time_s + kWidestZoneSeconds, {}, time_s_of)};
  }

  /// For each distance at which stored local times lie from the new ones, how many jobs show it.
  /// Only a job with one attempt on either side can, since the others may come again on the hour.
  [[nodiscard]] std::map<double, int> zone_shifts_s(bool wants_local_records) const {
    std::unordered_map<std::string_view, std::set<double>> arrivals_s;
    std::vector<std::pair<const Job*, const Job*>> pairs;
    for (const Job& record : new_records()) {
      const auto rows = of(record);
      if (rows.size() != 1 || !is_local(at(rows[0]))) continue;
      const Job& stored = at(rows[0]);
      arrivals_s[id_at(rows[0])].insert(record.submit_s.or_else(record.start_s).value_or(0));
      if ((is_local(record) || !wants_local_records) && differ_by_a_zone(stored, record) &&
          !may_be_two_runs(stored, record))
        pairs.emplace_back(&stored, &record);
    }
    std::map<double, int> shifts_s;
    for (const auto& [stored, record] : pairs) {
      if (std::exchange(arrivals_s[records_.table.id_of(*stored)], {}).size() == 1)
        ++shifts_s[*zone_shift_s(*stored, *record)];
    }
    return shifts_s;
  }

 private:
  [[nodiscard]] std::string_view id_at(std::size_t row) const {
    return records_.table.id_of(at(row));
  }
  [[nodiscard]] double time_s_at(std::size_t row) const { return at(row).placed_s().value_or(0); }

  JobRecords& records_;
  std::vector<std::size_t> by_id_;
};

/// Of two records of one attempt, both of which have ended.
bool contradicts(const Job& stored, const Job& record) {
  const auto differ = [](Symbol a, Symbol b) { return a != b && a != kNoSymbol && b != kNoSymbol; };
  const bool have_states = stored.state != State::kUnknown && record.state != State::kUnknown;
  // A stored zero may be one that is in doubt.
  return (stored.gpus > 0.0 && std::abs((stored.gpus - record.gpus).value_or(0)) > 0) ||
         std::abs((stored.run_s - record.run_s).value_or(0)) >= kMinute ||
         (have_states && stored.state != record.state) || differ(stored.user, record.user) ||
         differ(stored.account, record.account);
}

/// The record, with what only the stored attempt knows filled in.
Job completed_by(const Job& record, Job stored) {
  // So that it is never the later stage.
  stored.started = false;
  stored.start_s = stored.end_s = stored.run_s = {};
  if (is_unfinished(record.state)) stored.state = record.state;
  return merged(record, stored);
}

}  // namespace

void check_against_stored(JobRecords& records) {
  if (records.settled == 0) return;
  const Counterparts stored(records);
  for (const auto& [shift_s, jobs] : stored.zone_shifts_s(true)) {
    if (jobs < 2) continue;
    throw Error(fmt::format("the input has {} at times that are {} {} than in the store, so one "
                            "of the two was read in the wrong time zone",
                            counted(jobs, "job"), readable_duration(std::abs(shift_s)),
                            shift_s > 0 ? "later" : "earlier"),
                "Nothing was imported. Give the --timezone of the earlier imports. If that was "
                "wrong, import all their files again with the right one and --replace.");
  }

  std::int64_t contradictions = 0;
  for (const Job& record : stored.new_records()) {
    if (is_unfinished(record.state)) continue;
    bool has_ended_before = false;
    bool agrees = false;
    for (const std::size_t row : stored.of(record)) {
      const Job& job = stored.at(row);
      if (is_unfinished(job.state) || !is_same_attempt(job, record)) continue;
      has_ended_before = true;
      agrees |= !contradicts(job, record);
    }
    contradictions += has_ended_before && !agrees ? 1 : 0;
  }
  if (contradictions == 0) return;
  records.table.notices.push_back(
      {.id = "records-unlike-stored",
       .level = Notice::Level::kWarning,
       .text = fmt::format("The input disagrees with the store on the end, state, GPUs, user or "
                           "account of {}. They were merged as overlapping files are, which may "
                           "have kept the stored figures.",
                           counted(contradictions, "attempt")),
       .remedy = "If the input corrects the store, import it again with --replace."});
}

Replaced replace_stored(JobRecords& records) {
  const Counterparts stored(records);
  const std::map<double, int> shifts_s = stored.zone_shifts_s(false);
  Replaced replaced{.is_gone = std::vector<bool>(records.settled)};
  for (Job& record : stored.new_records()) {
    for (const std::size_t row : stored.of(record)) {
      Job job = stored.at(row);
      const bool is_shifted = stored.is_local(job) && differ_by_a_zone(job, record) &&
                              shifts_s.contains(*zone_shift_s(job, record));
      if (!is_shifted && !is_same_attempt(job, record)) continue;
      if (is_unfinished(record.state) && !(is_shifted && is_unfinished(job.state))) continue;
      record = completed_by(record, is_shifted ? aligned_with(record, job) : job);
      job.input = record.input;
      if (!replaced.is_gone[row] && is_same_row(records.table, job, record)) ++replaced.unchanged;
      replaced.is_gone[row] = true;
    }
  }
  return replaced;
}

}  // namespace gputally::history
