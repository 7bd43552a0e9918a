#include "history/side_rows.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "history/cells.hpp"
#include "ingest/reported_use.hpp"

namespace gputally::history {
namespace {

using Use = ReportedUse;

/// In the order of the table's columns.
constexpr std::array kUseFigures{
    &Use::seconds,          &Use::util_mean_pct,       &Use::util_max_pct,
    &Use::memory_util_mean_pct, &Use::memory_util_max_pct, &Use::memory_used_max_mib,
    &Use::memory_total_mib, &Use::power_mean_w,        &Use::power_max_w,
    &Use::pcie_rx_mean_mb_s, &Use::pcie_rx_max_mb_s,   &Use::pcie_tx_mean_mb_s,
    &Use::pcie_tx_max_mb_s};
/// In the order of `ReportedUse::Source`.
constexpr std::array<std::string_view, 3> kUseSources{"jobstats", "slurm", "supercloud"};

using Ids = std::set<std::string>;

/// Other tools know an array's task by its raw id.
Ids ids_in(const JobTable& table) {
  Ids ids;
  for (const Job& job : table.jobs) {
    ids.emplace(table.id_of(job));
    if (job.raw_id != 0) ids.insert(std::to_string(job.raw_id));
  }
  return ids;
}

Use read_use(const store::Statement& row, Symbols& symbols) {
  CellReader cells(row);
  Use use{.job_id = symbols.intern(cells.view()),
          .node = symbols.intern(cells.view()),
          .start_s = cells.number(),
          .gpu_index = static_cast<std::int16_t>(cells.number().value_or(-1))};
  const std::size_t source = std::ranges::find(kUseSources, cells.view()) - kUseSources.begin();
  use.source = static_cast<Use::Source>(source % kUseSources.size());
  for (const auto figure : kUseFigures) use.*figure = cells.small_number();
  return use;
}

/// Without `ids`, all of them.
void put_uses_before(store::Database& database, const Ids* ids, JobTable& table) {
  std::vector<Use> uses;
  const auto take = [&](const store::Statement& row) {
    uses.push_back(read_use(row, table.symbols));
  };
  if (ids == nullptr) {
    database.for_each_row("SELECT * FROM reported_use", {}, take);
  } else {
    for (const std::string& id : *ids)
      database.for_each_row("SELECT * FROM reported_use WHERE id = ?", {id}, take);
  }
  uses.insert(uses.end(), table.reported_use.begin(), table.reported_use.end());
  table.reported_use = std::move(uses);
}

GpuPool read_pool(const store::Statement& row) {
  CellReader cells(row);
  GpuPool pool{.gpus = cells.number().value_or(0), .model = cells.text()};
  for (const std::string_view node : split(cells.view(), '\n')) {
    if (!node.empty()) pool.nodes.emplace_back(node);
  }
  for (Maybe<>* number : {&pool.cpus_per_node, &pool.memory_mib_per_node, &pool.from_s, &pool.until_s})
    *number = cells.number();
  return pool;
}

/// A count without names is of the whole cluster.
bool are_of_same_machines(const GpuPool& a, const GpuPool& b) {
  const std::set<std::string_view> nodes(a.nodes.begin(), a.nodes.end());
  return a.nodes.empty() || b.nodes.empty() ||
         std::ranges::any_of(b.nodes, [&](const std::string& node) { return nodes.contains(node); });
}

/// Takes the time of `newer` out of each pool of the same machines.
void make_room_for(const GpuPool& newer, std::vector<GpuPool>& pools) {
  std::vector<GpuPool> left;
  for (GpuPool& pool : pools) {
    if (pool.until_s <= newer.from_s || newer.until_s <= pool.from_s ||
        !are_of_same_machines(pool, newer)) {
      left.push_back(std::move(pool));
      continue;
    }
    if (newer.from_s && !(pool.from_s >= newer.from_s)) left.emplace_back(pool).until_s = newer.from_s;
    if (newer.until_s && !(pool.until_s <= newer.until_s))
      left.emplace_back(pool).from_s = newer.until_s;
  }
  pools = std::move(left);
}

}  // namespace

void keep_reported_use(store::Database& database, JobTable& table) {
  Ids ids;
  for (const Use& use : table.reported_use) ids.emplace(table.symbols[use.job_id]);
  put_uses_before(database, &ids, table);
  settle_reported_use(table);
  for (const std::string& id : ids) database.execute("DELETE FROM reported_use WHERE id = ?", {id});

  CellWriter cells(database,
                   "INSERT INTO reported_use VALUES (?,?,?,?,?, ?,?,?,?,?,?,?,?,?,?,?,?,?)");
  for (const Use& use : std::exchange(table.reported_use, {})) {
    if (use.job_id == kNoSymbol) continue;
    cells.text(table.symbols[use.job_id]);
    cells.text(table.symbols[use.node]);
    cells.number(use.start_s);
    use.gpu_index < 0 ? cells.null() : cells.whole(use.gpu_index);
    cells.text(kUseSources.at(static_cast<std::size_t>(use.source)));
    for (const auto figure : kUseFigures) cells.number(widened(use.*figure));
    cells.write();
  }
}

void read_reported_use(store::Database& database, JobTable& table, bool wants_all) {
  if (database.query("SELECT 1 FROM reported_use LIMIT 1").empty()) return;
  const Ids ids = wants_all ? Ids() : ids_in(table);
  put_uses_before(database, wants_all ? nullptr : &ids, table);
}

void keep_host_uses(store::Database& database, const HostUses& uses) {
  for (const HostUse& use : uses) {
    if (!use.start_s) continue;
    // An older export has less CPU time, or no exit code yet.
    database.execute(
        "REPLACE INTO host_use SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9 WHERE NOT EXISTS ("
        "SELECT 1 FROM host_use WHERE id = ?1 AND cluster = ?2 AND start_s = ?3 AND ("
        "cpu_s > coalesce(?4, -1) OR (exit_code NOT NULL AND ?7 IS NULL) OR "
        "(node_memory_mib NOT NULL AND ?5 IS NULL)))",
        {use.job_id, use.cluster, use.start_s, use.cpu_s, use.node_memory_mib, use.node_energy_j,
         use.exit_code ? store::Value(*use.exit_code) : store::Value(), use.ran_out_of_memory,
         use.is_memory_whole});
  }
}

HostUses read_host_uses(store::Database& database, const JobTable& table) {
  HostUses uses;
  const auto take = [&](const store::Statement& row) {
    CellReader cells(row);
    HostUse use{.cluster = cells.text(),
                .job_id = cells.text(),
                .start_s = cells.number(),
                .cpu_s = cells.number(),
                .node_memory_mib = cells.number(),
                .node_energy_j = cells.number()};
    if (const Maybe<> code = cells.number()) use.exit_code = static_cast<int>(*code);
    use.ran_out_of_memory = cells.flag();
    use.is_memory_whole = cells.flag();
    uses.push_back(std::move(use));
  };
  for (const std::string& id : ids_in(table)) {
    database.for_each_row(
        "SELECT cluster, id, start_s, cpu_s, node_memory_mib, node_energy_j, exit_code, "
        "ran_out_of_memory, is_memory_whole FROM host_use WHERE id = ?",
        {id}, take);
  }
  return uses;
}

void keep_pools(store::Database& database, const std::vector<GpuPool>& pools) {
  if (pools.empty()) return;
  const std::vector<GpuPool> all = read_pools(database, pools);
  database.execute("DELETE FROM listed_pools");
  for (const GpuPool& pool : all) {
    database.execute("INSERT INTO listed_pools VALUES (?, ?, ?, ?, ?, ?, ?)",
                     {pool.gpus, pool.model, fmt::to_string(fmt::join(pool.nodes, "\n")),
                      pool.cpus_per_node, pool.memory_mib_per_node, pool.from_s, pool.until_s});
  }
}

std::vector<GpuPool> read_pools(store::Database& database, const std::vector<GpuPool>& newer) {
  std::vector<GpuPool> pools;
  database.for_each_row("SELECT * FROM listed_pools ORDER BY rowid", {},
                        [&](const store::Statement& row) { pools.push_back(read_pool(row)); });
  for (const GpuPool& pool : newer) make_room_for(pool, pools);
  pools.insert(pools.end(), newer.begin(), newer.end());
  return pools;
}

}  // namespace gputally::history
