// What is done to the stored telemetry without opening its records.

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "history/removal.hpp"
#include "history/usage/devices.hpp"
#include "history/usage/rows.hpp"
#include "history/usage/stored_usage.hpp"

namespace gputally::history {
namespace {

/// Kubernetes allows only small letters, digits and hyphens, so `Ada.King` may be `ada-king`.
std::string as_words(std::string_view text) {
  std::string words = '-' + lower(text) + '-';
  std::ranges::replace_if(words, [](char c) { return !is_alphanumeric(c); }, '-');
  return words;
}

/// Logs that name no node are remembered by their paths, which must go on telling the node.
void remove_from_log_paths(store::Database& database, std::string_view user) {
  const JobTable placements = recent_placements(database);
  const samples::JobEdges jobs(placements, {.pools = {decoy_nodes()}});
  for (const DeviceRow& row : read_device_rows(database)) {
    std::vector<std::string> paths;
    for (const std::string_view path : split(row.files, '\n')) {
      std::string& left = paths.emplace_back(path_without(user, path));
      // The user ada may have a namesake in the node ada-01.
      const auto* node = left == path ? nullptr : jobs.node_of_file(path);
      if (node != nullptr && node != jobs.node_of_file(left)) left += '/' + node->name;
    }
    database.execute("UPDATE usage_devices SET files = ?2 WHERE id = ?1 AND files <> ?2",
                     {row.id, fmt::to_string(fmt::join(paths, "\n"))});
  }
}

}  // namespace

std::optional<Clock> usage_clock(store::Database& database) {
  const std::optional<UsageFacts> facts = read_facts(database);
  return facts ? std::optional(facts->clock) : std::nullopt;
}

UsageOutline outline_usage(store::Database& database) {
  const store::Row row = database.query(
      "SELECT (SELECT count(*) FROM usage_days), "
      "min((SELECT min(day) FROM usage_days WHERE device = id)) * 86400.0, "
      "max((SELECT last_s FROM usage_days WHERE device = id ORDER BY day DESC LIMIT 1)) "
      "FROM usage_devices")[0];
  return {.records = row[0].whole(), .first_s = row[1].number(), .last_s = row[2].number()};
}

void copy_usage(store::Database& from, Period period, store::Database& to) {
  if (const std::optional<UsageFacts> facts = read_facts(from)) write_facts(to, *facts);
  const DayRange days(period);
  for (DeviceRow& device : read_device_rows(from)) {
    write_device_row(to, device);
    from.for_each_row(
        "SELECT day, last_s, record FROM usage_days WHERE device = ? AND day BETWEEN ? AND ?",
        {device.id, days.first - 1, days.last + 1}, [&](const store::Statement& row) {
          to.execute(
              "INSERT INTO usage_days VALUES (?, ?, ?, ?)",
              {device.id, row.whole(0), row.real(1), store::Blob{std::string(row.bytes(2))}});
        });
  }
  from.for_each_row("SELECT * FROM usage_owners WHERE last_day >= ?", {days.first - 1},
                    [&](const store::Statement& row) {
                      to.execute(
                          "INSERT INTO usage_owners VALUES (?, ?, ?, ?, ?)",
                          {row.whole(0), row.bytes(1), row.bytes(2), row.bytes(3), row.whole(4)});
                    });
  // No new owner may get the number of one that was forgotten.
  for (const store::Row& row :
       from.query("SELECT seq FROM sqlite_sequence WHERE name = 'usage_owners'")) {
    to.execute("DELETE FROM sqlite_sequence WHERE name = 'usage_owners'");
    to.execute("INSERT INTO sqlite_sequence VALUES ('usage_owners', ?)", {row[0]});
  }
}

std::int64_t prune_usage(store::Database& database, double before_s) {
  const std::int64_t day = DayRange({.begin_s = before_s, .end_s = before_s}).first;
  const std::int64_t removed = database.execute(
      "DELETE FROM usage_days WHERE device IN (SELECT id FROM usage_devices) AND day < ?", {day});
  database.execute("DELETE FROM usage_owners WHERE last_day < ?", {day});
  database.execute(
      "DELETE FROM usage_devices WHERE NOT EXISTS (SELECT 1 FROM usage_days WHERE device = id)");
  database.execute("DELETE FROM usage_facts WHERE NOT EXISTS (SELECT 1 FROM usage_devices)");
  return removed;
}

std::int64_t forget_usage_of(store::Database& database, std::string_view user) {
  remove_from_log_paths(database, user);
  std::int64_t removed = database.execute(
      "WITH ids AS (SELECT id FROM attempts WHERE user = ?1 AND id <> '' UNION "
      "SELECT CAST(raw_id AS TEXT) FROM attempts WHERE user = ?1 AND raw_id > 0) "
      "DELETE FROM usage_owners WHERE job IN ids OR pod IN ids",
      {user});
  const std::string name = as_words(user);
  if (std::ranges::none_of(name, is_letter)) return removed;
  std::vector<std::int64_t> named;
  database.for_each_row("SELECT id, job || '-' || pod || '-' || namespace FROM usage_owners", {},
                        [&](const store::Statement& row) {
                          if (contains(as_words(row.bytes(1)), name)) named.push_back(row.whole(0));
                        });
  for (const std::int64_t id : named)
    removed += database.execute("DELETE FROM usage_owners WHERE id = ?", {id});
  return removed;
}

}  // namespace gputally::history
