#include "history/slurm_rows.hpp"

#include <string>

#include "analysis/cluster/periods.hpp"
#include "history/cells.hpp"
#include "history/pool_rows.hpp"

namespace gputally::history {
namespace {

SlurmSite read_slurm_site(store::Database& database, const std::string& cluster, Period window) {
  SlurmSite site{.cluster = cluster};
  database.for_each_row(
      "SELECT from_s, until_s, has_all_jobs, tells_outages FROM slurm_answers WHERE cluster = ?",
      {cluster}, [&](const store::Statement& row) {
        const Period period{.begin_s = row.real(0), .end_s = row.real(1)};
        site.asked.add(period);
        if (row.whole(2) != 0) site.with_all_jobs.add(period);
        if (row.whole(3) != 0) site.with_events.add(period);
      });
  database.for_each_row(
      "SELECT * FROM slurm_pools WHERE cluster = ? AND from_s < until_s ORDER BY rowid", {cluster},
      [&](const store::Statement& row) { site.pools.push_back(read_pool(row)); });
  database.for_each_row(
      "SELECT nodes, from_s, until_s FROM slurm_outages "
      "WHERE cluster = ? AND until_s > ? AND from_s < ?",
      {cluster, window.begin_s, window.end_s}, [&](const store::Statement& row) {
        CellReader cells(row);
        site.outages.push_back({.nodes = nodes_of_cell(cells.view()),
                                .from_s = cells.number(),
                                .until_s = cells.number()});
      });
  return site;
}

}  // namespace

void keep_slurm_answer(store::Database& database, const SlurmSite& answer) {
  if (answer.asked.empty()) return;
  const std::string& cluster = answer.cluster;
  const Period window = hull_of(answer.asked.periods());
  SlurmSite all = read_slurm_site(database, cluster, window);
  all.update(answer);

  const auto keep_times = [&](const PeriodSet& times, bool tells_outages) {
    for (const Period period : times.periods()) {
      database.execute(
          "INSERT INTO slurm_answers VALUES (?, ?, ?, ?, ?)",
          {cluster, period.begin_s, period.end_s, !answer.with_all_jobs.empty(), tells_outages});
    }
  };
  keep_times(answer.asked.without(answer.with_events), false);
  keep_times(answer.with_events, true);

  database.execute("DELETE FROM slurm_pools WHERE cluster = ?", {cluster});
  for (const GpuPool& pool : all.pools) {
    database.execute("INSERT INTO slurm_pools VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                     {pool.gpus, pool.model, cell_of_nodes(pool.nodes), pool.cpus_per_node,
                      pool.memory_mib_per_node, pool.from_s, pool.until_s, cluster});
  }
  database.execute("DELETE FROM slurm_outages WHERE cluster = ? AND until_s > ? AND from_s < ?",
                   {cluster, window.begin_s, window.end_s});
  for (const Outage& outage : all.outages) {
    database.execute("INSERT INTO slurm_outages VALUES (?, ?, ?, ?)",
                     {cluster, cell_of_nodes(outage.nodes), outage.from_s, outage.until_s});
  }
}

std::vector<SlurmSite> read_slurm_sites(store::Database& database, Period window) {
  std::vector<SlurmSite> sites;
  for (const store::Row& row :
       database.query("SELECT DISTINCT cluster FROM slurm_answers ORDER BY cluster"))
    sites.push_back(read_slurm_site(database, row[0].text(), window));
  return sites;
}

Maybe<> resume_time_s(store::Database& database, std::string_view cluster, bool sees_all) {
  return database
      .query(
          "SELECT coalesce(max(iif(has_all_jobs OR NOT ?, until_s, NULL)), min(from_s)) "
          "FROM slurm_answers WHERE cluster = ?",
          {sees_all, cluster})[0][0]
      .number();
}

Maybe<> last_exported_s(store::Database& database) {
  return database.query("SELECT max(last_arrival_s) FROM inputs WHERE format LIKE 'sacct%'")[0][0]
      .number();
}

}  // namespace gputally::history
