#include "history/slurm_rows.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "history/cells.hpp"
#include "history/pool_rows.hpp"

namespace gputally::history {
namespace {

std::vector<GpuPool> slurm_pools_of(store::Database& database, std::string_view cluster) {
  std::vector<GpuPool> pools;
  database.for_each_row("SELECT * FROM slurm_pools WHERE cluster = ? ORDER BY rowid", {cluster},
                        [&](const store::Statement& row) { pools.push_back(read_pool(row)); });
  return pools;
}

void keep_slurm_pools(store::Database& database, const SlurmSite& site) {
  if (site.pools.empty()) return;
  SlurmSite all{.pools = slurm_pools_of(database, site.cluster)};
  for (const GpuPool& pool : site.pools)
    make_room_for({.from_s = pool.from_s, .until_s = pool.until_s}, all.pools);
  for (const GpuPool& pool : site.pools) all.add(pool);
  database.execute("DELETE FROM slurm_pools WHERE cluster = ?", {site.cluster});
  for (const GpuPool& pool : all.pools) {
    database.execute("INSERT INTO slurm_pools VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                     {pool.gpus, pool.model, cell_of_nodes(pool.nodes), pool.cpus_per_node,
                      pool.memory_mib_per_node, pool.from_s, pool.until_s, site.cluster});
  }
}

void keep_slurm_outages(store::Database& database, const SlurmSite& site, Period window) {
  // Of the older ones, only what lies before and after the window is left.
  for (const char* sql :
       {"INSERT INTO slurm_outages SELECT cluster, nodes, from_s, ?2 FROM slurm_outages "
        "WHERE cluster = ?1 AND until_s > ?2 AND from_s < ?2 AND ?2 < ?3",
        "DELETE FROM slurm_outages WHERE cluster = ?1 AND until_s > ?2 AND until_s <= ?3",
        "UPDATE slurm_outages SET from_s = ?3 "
        "WHERE cluster = ?1 AND until_s > ?3 AND from_s < ?3 AND ?2 < ?3"})
    database.execute(sql, {site.cluster, window.begin_s, window.end_s});
  for (const Outage& outage : site.outages) {
    const Maybe<> from_s = greatest(outage.from_s, window.begin_s);
    const Maybe<> until_s = least(outage.until_s, window.end_s);
    if (!(from_s < until_s)) continue;
    database.execute("INSERT INTO slurm_outages VALUES (?, ?, ?, ?)",
                     {site.cluster, cell_of_nodes(outage.nodes), from_s, until_s});
  }
}

/// Whether they were told for all of `window` that Slurm was asked about, and that is some of it.
bool are_outages_told(store::Database& database, std::string_view cluster, Period window) {
  constexpr double kNever = -std::numeric_limits<double>::infinity();
  double asked_until_s = kNever;
  double told_until_s = kNever;
  bool has_hole = false;
  database.for_each_row(
      "SELECT max(from_s, ?2), min(until_s, ?3), tells_outages FROM slurm_answers "
      "WHERE cluster = ?1 AND until_s > ?2 AND from_s < ?3 ORDER BY 1",
      {cluster, window.begin_s, window.end_s}, [&](const store::Statement& row) {
        has_hole |= told_until_s < std::min(asked_until_s, row.real(0));
        asked_until_s = std::max(asked_until_s, row.real(1));
        if (row.whole(2) != 0) told_until_s = std::max(told_until_s, row.real(1));
      });
  return !has_hole && told_until_s > kNever && told_until_s >= asked_until_s;
}

}  // namespace

void keep_slurm_answer(store::Database& database, const SlurmSite& site, Period window,
                       bool has_all_jobs) {
  database.execute("INSERT INTO slurm_answers VALUES (?, ?, ?, ?, ?)",
                   {site.cluster, window.begin_s, window.end_s, has_all_jobs, site.tells_outages});
  keep_slurm_pools(database, site);
  if (site.tells_outages) keep_slurm_outages(database, site, window);
}

std::vector<SlurmSite> read_slurm_sites(store::Database& database, Period window) {
  std::vector<SlurmSite> sites;
  database.for_each_row(
      "SELECT DISTINCT cluster FROM slurm_answers ORDER BY cluster", {},
      [&](const store::Statement& row) { sites.push_back({.cluster = CellReader(row).text()}); });
  for (SlurmSite& site : sites) {
    site.pools = slurm_pools_of(database, site.cluster);
    site.tells_outages = are_outages_told(database, site.cluster, window);
    database.for_each_row(
        "SELECT nodes, from_s, until_s FROM slurm_outages "
        "WHERE cluster = ? AND until_s > ? AND from_s < ? ORDER BY from_s",
        {site.cluster, window.begin_s, window.end_s}, [&](const store::Statement& row) {
          CellReader cells(row);
          site.outages.push_back({.nodes = nodes_of_cell(cells.view()),
                                  .from_s = cells.number(),
                                  .until_s = cells.number()});
        });
  }
  return sites;
}

Maybe<> resume_time_s(store::Database& database, std::string_view cluster) {
  const store::Row answers = database.query(
      "SELECT max(iif(has_all_jobs, until_s, NULL)), min(from_s) FROM slurm_answers "
      "WHERE cluster = ?",
      {cluster})[0];
  // Whoever sees only some jobs has yet to get past the first window.
  if (const Maybe<> time_s = answers[0].number().or_else(answers[1].number())) return time_s;
  return database
      .query("SELECT max(first_s) FROM attempts NOT INDEXED WHERE coalesce(cluster, ?1) = ?1",
             {cluster})[0][0]
      .number();
}

}  // namespace gputally::history
