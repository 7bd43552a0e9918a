#include "history/usage/rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "history/cells.hpp"
#include "history/usage/stored_usage.hpp"

namespace gputally::history {
namespace {

/// In the order of the table's columns.
constexpr std::array kJudgingThresholds{&Thresholds::active_util_pct, &Thresholds::stalled_util_pct,
                                        &Thresholds::stalled_sm_pct,
                                        &Thresholds::stalled_power_share};

std::int64_t day_holding(double time_s) {
  constexpr double kBeyondAnyDay = 1e12;
  return static_cast<std::int64_t>(
      std::clamp(std::floor(time_s / kDay), -kBeyondAnyDay, kBeyondAnyDay));
}

}  // namespace

std::optional<UsageFacts> read_facts(store::Database& database) {
  std::optional<UsageFacts> found;
  database.for_each_row("SELECT * FROM usage_facts", {}, [&](const store::Statement& row) {
    CellReader cells(row);
    UsageFacts& facts = found.emplace();
    cells.whole();
    for (const auto member : kJudgingThresholds)
      facts.thresholds.*member = cells.number().value_or(0);
    facts.clock = cells.flag() ? Clock::kRelative : Clock::kUnix;
    facts.has_local_times = cells.flag();
    facts.is_simulated = cells.flag();
  });
  return found;
}

void write_facts(store::Database& database, const UsageFacts& facts) {
  CellWriter cells(database, "REPLACE INTO usage_facts VALUES (1, ?,?,?,?, ?,?,?)");
  for (const auto member : kJudgingThresholds) cells.number(facts.thresholds.*member);
  for (const bool flag :
       {facts.clock == Clock::kRelative, facts.has_local_times, facts.is_simulated})
    cells.flag(flag);
  cells.write();
}

void adopt_thresholds(const UsageFacts& facts, Thresholds& thresholds, JobTable& table) {
  bool differ = false;
  const Thresholds& kept = facts.thresholds;
  for (const auto member : kJudgingThresholds)
    differ |= std::exchange(thresholds.*member, kept.*member) != kept.*member;
  if (!differ) return;
  table.notices.push_back(
      {.id = std::string(kThresholdsNotice),
       .level = Notice::Level::kWarning,
       .text = fmt::format("A store judges all samples as it did its first, whatever the settings "
                           "now say: active_util_pct = {}, stalled_util_pct = {}, stalled_sm_pct = "
                           "{} and stalled_power_share = {}.",
                           kept.active_util_pct, kept.stalled_util_pct, kept.stalled_sm_pct,
                           kept.stalled_power_share),
       .remedy = "For other thresholds, import the samples into a new store."});
}

std::int64_t write_owner(store::Database& database, const Owner& owner, std::int64_t day) {
  const auto rows = database.query(
      "INSERT INTO usage_owners VALUES (NULL, ?, ?, ?, ?) "
      "ON CONFLICT DO UPDATE SET last_day = max(last_day, excluded.last_day) RETURNING id",
      {owner.job, owner.pod, owner.pod_namespace, day});
  return rows[0][0].whole() + kSeveralOwners;
}

std::optional<Owner> read_owner(store::Database& database, std::int64_t tag) {
  std::optional<Owner> owner;
  database.for_each_row(
      "SELECT job, pod, namespace FROM usage_owners WHERE id = ?", {tag - kSeveralOwners},
      [&](const store::Statement& row) {
        CellReader cells(row);
        owner = {.job = cells.text(), .pod = cells.text(), .pod_namespace = cells.text()};
      });
  return owner;
}

DayRange::DayRange(Period period)
    : first(day_holding(period.begin_s)), last(day_holding(period.end_s)) {}

std::string read_record(store::Database& database, std::int64_t device, std::int64_t day) {
  std::string record;
  database.for_each_row("SELECT record FROM usage_days WHERE device = ? AND day = ?", {device, day},
                        [&](const store::Statement& row) { record = row.bytes(0); });
  return record;
}

Day day_in(std::string_view record, std::int64_t number, const std::string& store_name) {
  std::optional<Day> day = decode(record, number);
  if (day) return *std::move(day);
  const Date date = date_of(static_cast<double>(number) * kDay);
  throw Error(fmt::format("{} is damaged: its telemetry of {}-{:02}-{:02} cannot be read",
                          store_name, date.year, date.month, date.day),
              "Restore it from a copy, or keep well clear of that day with --since or --until.");
}

void write_day(store::Database& database, std::int64_t device, Day day) {
  const std::int64_t number = day.number;
  if (const std::string record = read_record(database, device, number); !record.empty())
    day.merge(day_in(record, number, database.path()));
  const double last_s = static_cast<double>(day.last_ms()) / 1000;
  database.execute(
      "INSERT INTO usage_days VALUES (?, ?, ?, ?) "
      "ON CONFLICT DO UPDATE SET last_s = excluded.last_s, record = excluded.record",
      {device, number, last_s, store::Blob{encode(std::move(day))}});
}

}  // namespace gputally::history
