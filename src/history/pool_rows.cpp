#include "history/pool_rows.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "history/cells.hpp"

namespace gputally::history {
namespace {

bool are_of_same_machines(const GpuPool& a, const GpuPool& b) {
  if (a.nodes.empty() || b.nodes.empty()) return true;
  const std::set<std::string_view> nodes(a.nodes.begin(), a.nodes.end());
  return std::ranges::any_of(b.nodes,
                             [&](const std::string& node) { return nodes.contains(node); });
}

/// Takes the time of `newer` out of each pool of the same machines. One that names none is of all.
void make_room_for(const GpuPool& newer, std::vector<GpuPool>& pools) {
  std::vector<GpuPool> left;
  for (GpuPool& pool : pools) {
    if (pool.until_s <= newer.from_s || newer.until_s <= pool.from_s ||
        !are_of_same_machines(pool, newer)) {
      left.push_back(std::move(pool));
      continue;
    }
    if (newer.from_s && !(pool.from_s >= newer.from_s))
      left.emplace_back(pool).until_s = newer.from_s;
    if (newer.until_s && !(pool.until_s <= newer.until_s))
      left.emplace_back(pool).from_s = newer.until_s;
  }
  pools = std::move(left);
}

}  // namespace

void keep_pools(store::Database& database, const std::vector<GpuPool>& pools) {
  if (pools.empty()) return;
  const std::vector<GpuPool> all = read_pools(database, pools);
  database.execute("DELETE FROM listed_pools");
  for (const GpuPool& pool : all) {
    database.execute("INSERT INTO listed_pools VALUES (?, ?, ?, ?, ?, ?, ?)",
                     {pool.gpus, pool.model, cell_of_nodes(pool.nodes), pool.cpus_per_node,
                      pool.memory_mib_per_node, pool.from_s, pool.until_s});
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

GpuPool read_pool(const store::Statement& row) {
  CellReader cells(row);
  return {.gpus = cells.number().value_or(0),
          .model = cells.text(),
          .nodes = nodes_of_cell(cells.view()),
          .cpus_per_node = cells.number(),
          .memory_mib_per_node = cells.number(),
          .from_s = cells.number(),
          .until_s = cells.number()};
}

std::string cell_of_nodes(const std::vector<std::string>& nodes) {
  return fmt::to_string(fmt::join(nodes, "\n"));
}

std::vector<std::string> nodes_of_cell(std::string_view cell) {
  std::vector<std::string> nodes;
  for (const std::string_view node : split(cell, '\n')) {
    if (!node.empty()) nodes.emplace_back(node);
  }
  return nodes;
}

}  // namespace gputally::history
