#include "history/removal.hpp"

#include <fmt/format.h>

#include "base/symbols.hpp"
#include "base/text.hpp"
#include "history/attempt_rows.hpp"

namespace gputally::history {
namespace {

/// Removes the attempts that are listed in `temp.doomed`, and what was reported of them.
std::int64_t remove_doomed(store::Database& database) {
  database.handle().run_script(R"sql(
    CREATE TEMP TABLE gone AS
      SELECT id, cluster, start_s FROM attempts WHERE attempt IN doomed AND id NOT NULL
      UNION ALL
      SELECT CAST(raw_id AS TEXT), cluster, start_s FROM attempts
        WHERE attempt IN doomed AND raw_id <> id;
    DELETE FROM reported_use WHERE rowid IN (
      SELECT used.rowid FROM gone JOIN reported_use AS used USING (id)
        WHERE coalesce(abs(used.start_s - gone.start_s), 0) <= 60);
    DELETE FROM host_use WHERE (id, cluster, start_s) IN (
      SELECT id, used.cluster, used.start_s FROM gone JOIN host_use AS used USING (id)
        WHERE used.cluster IN ('', coalesce(gone.cluster, used.cluster))
          AND abs(used.start_s - gone.start_s) <= 60);
    DROP TABLE gone)sql");
  const std::int64_t removed = database.execute("DELETE FROM attempts WHERE attempt IN doomed");
  database.handle().run_script("DROP TABLE doomed");
  return removed;
}

void begin_listing(store::Database& database) {
  database.handle().run_script("CREATE TEMP TABLE doomed (attempt INTEGER PRIMARY KEY)");
}

/// A server's address stays, since the next import from it resumes by that.
void remove_from_paths(store::Database& database, std::string_view user) {
  for (const store::Row& row :
       database.query("SELECT input, path FROM inputs WHERE path NOT LIKE 'http%://%'")) {
    database.execute("UPDATE inputs SET path = ?2 WHERE input = ?1 AND path <> ?2",
                     {row[0], path_without(user, row[1].text())});
  }
}

}  // namespace

std::string removal_mark(std::string_view path) {
  return fmt::format("REMOVED{:08x}", hash_text(path) & UINT32_MAX);
}

std::string path_without(std::string_view user, std::string_view path) {
  const auto is_break = [&](std::size_t at) {
    return at >= path.size() || !is_alphanumeric(path[at]);
  };
  std::string left;
  for (std::size_t at = 0; at < path.size();) {
    const bool is_name = !user.empty() && starts_ignoring_case(path.substr(at), user) &&
                         (at == 0 || is_break(at - 1)) && is_break(at + user.size());
    if (is_name) {
      left += removal_mark(path);
      at += user.size();
    } else {
      left += path[at++];
    }
  }
  return left;
}

std::int64_t prune(store::Database& database, double before_s) {
  begin_listing(database);
  // One that never ended goes with the export that last told of it.
  database.execute(
      "INSERT INTO doomed SELECT attempt FROM attempts WHERE last_s < ?1 AND "
      "(span_bits < ?2 OR input IN (SELECT input FROM inputs WHERE last_s < ?1))",
      {before_s, kUnfinishedSpanBits});
  database.execute(
      "UPDATE inputs SET arrivals = max(1, arrivals - lost), ends = min(ends, max(1, ends - lost)) "
      "FROM (SELECT input AS source, count(*) AS lost FROM attempts WHERE attempt IN doomed "
      "GROUP BY input) WHERE input = source");
  const std::int64_t removed = remove_doomed(database);
  database.execute(
      "DELETE FROM inputs WHERE coalesce(last_s, iif(rows = 0, imported_s, NULL)) < ? AND "
      "input NOT IN (SELECT input FROM attempts)",
      {before_s});
  // What is left of the others covers no earlier time.
  database.execute(
      "UPDATE inputs SET fingerprint = NULL, first_s = ?1, last_s = max(last_s, ?1), "
      "first_arrival_s = max(first_arrival_s, ?1), last_arrival_s = max(last_arrival_s, ?1), "
      "first_start_s = max(first_start_s, ?1), last_start_s = max(last_start_s, ?1), "
      "first_end_s = max(first_end_s, ?1), last_end_s = max(last_end_s, ?1), "
      "taken_s = max(taken_s, ?1) WHERE first_s < ?1",
      {before_s});
  database.execute(
      "DELETE FROM reported_use WHERE start_s + seconds < ? AND id NOT IN ("
      "SELECT id FROM attempts WHERE id NOT NULL UNION "
      "SELECT CAST(raw_id AS TEXT) FROM attempts WHERE raw_id <> id)",
      {before_s});
  for (const char* sql :
       {"DELETE FROM listed_pools WHERE until_s < ?", "DELETE FROM slurm_pools WHERE until_s < ?",
        "DELETE FROM slurm_outages WHERE until_s < ?"})
    database.execute(sql, {before_s});
  // The last answer tells where to resume, so that what was pruned is not fetched again.
  database.execute(
      "UPDATE slurm_answers SET from_s = ?1, until_s = max(until_s, ?1) WHERE from_s < ?1",
      {before_s});
  database.execute(
      "DELETE FROM slurm_answers WHERE until_s = ? AND rowid NOT IN "
      "(SELECT max(rowid) FROM slurm_answers GROUP BY cluster, has_all_jobs)",
      {before_s});
  return removed;
}

std::int64_t forget(store::Database& database, std::string_view user) {
  begin_listing(database);
  database.execute("INSERT INTO doomed SELECT attempt FROM attempts WHERE user = ?", {user});
  database.execute(
      "INSERT INTO notices SELECT DISTINCT input, 1, 'users-removed', 1, "
      "'Some users'' jobs were removed from the store. They count nowhere, and the GPUs that they "
      "held look unallocated.', '', '', '' FROM attempts WHERE attempt IN doomed");
  database.execute(
      "UPDATE inputs SET path = replace(path, ?, 'REMOVED') "
      "WHERE input IN (SELECT input FROM attempts WHERE attempt IN doomed)",
      {user});
  remove_from_paths(database, user);
  const std::int64_t removed = remove_doomed(database);
  // Whose a rejected row or a notice's example was cannot be told.
  database.execute("UPDATE rejected_rows SET excerpt = ''");
  database.execute("UPDATE notices SET example = ''");
  if (removed > 0) database.execute("UPDATE inputs SET fingerprint = NULL WHERE has_jobs");
  return removed;
}

}  // namespace gputally::history
