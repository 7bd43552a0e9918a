#include "history/side_rows.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <utility>

#include "history/cells.hpp"
#include "ingest/reported_use.hpp"

namespace gputally::history {
namespace {

using Use = ReportedUse;

/// In the order of the table's columns.
constexpr std::array kUseFigures{&Use::seconds,
                                 &Use::util_mean_pct,
                                 &Use::util_max_pct,
                                 &Use::memory_util_mean_pct,
                                 &Use::memory_util_max_pct,
                                 &Use::memory_used_max_mib,
                                 &Use::memory_total_mib,
                                 &Use::power_mean_w,
                                 &Use::power_max_w,
                                 &Use::pcie_rx_mean_mb_s,
                                 &Use::pcie_rx_max_mb_s,
                                 &Use::pcie_tx_mean_mb_s,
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
    for (const auto figure : kUseFigures) cells.number((use.*figure).widened());
    cells.write();
  }
}

void read_reported_use(store::Database& database, JobTable& table, bool wants_all) {
  if (database.query("SELECT 1 FROM reported_use LIMIT 1").empty()) return;
  const Ids ids = wants_all ? Ids() : ids_in(table);
  put_uses_before(database, wants_all ? nullptr : &ids, table);
}

void keep_host_uses(store::Database& database, const HostUses& uses) {
  // An older export has less CPU time, or no exit code yet.
  CellWriter cells(database,
                   "INSERT INTO host_use VALUES (?, coalesce(?, ''), ?,?,?,?,?,?,?,?) "
                   "ON CONFLICT DO UPDATE SET cpu_s = excluded.cpu_s, "
                   "node_memory_mib = excluded.node_memory_mib, "
                   "node_energy_j = coalesce(excluded.node_energy_j, node_energy_j), "
                   "exit_code = excluded.exit_code, "
                   "ran_out_of_memory = excluded.ran_out_of_memory, "
                   "has_failed_step = excluded.has_failed_step, "
                   "is_memory_whole = excluded.is_memory_whole "
                   "WHERE coalesce(excluded.cpu_s, -1) >= coalesce(cpu_s, -1) AND "
                   "(exit_code IS NULL OR excluded.exit_code NOT NULL) AND "
                   "(node_memory_mib IS NULL OR excluded.node_memory_mib NOT NULL)");
  for (const HostUse& use : uses) {
    if (!use.start_s || use.job_id.empty()) continue;
    cells.text(use.job_id);
    cells.text(use.cluster);
    for (const Maybe<> number : {use.start_s, use.cpu_s, use.node_memory_mib, use.node_energy_j})
      cells.number(number);
    use.exit_code ? cells.whole(*use.exit_code) : cells.null();
    for (const bool flag : {use.ran_out_of_memory, use.has_failed_step, use.is_memory_whole})
      cells.flag(flag);
    cells.write();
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
    use.has_failed_step = cells.flag();
    use.is_memory_whole = cells.flag();
    uses.push_back(std::move(use));
  };
  for (const std::string& id : ids_in(table)) {
    database.for_each_row(
        "SELECT cluster, id, start_s, cpu_s, node_memory_mib, node_energy_j, exit_code, "
        "ran_out_of_memory, has_failed_step, is_memory_whole FROM host_use WHERE id = ?",
        {id}, take);
  }
  return uses;
}

}  // namespace gputally::history
