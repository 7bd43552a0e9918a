#include "history/schema.hpp"

#include <array>
#include <string>

#include "history/usage/tables.hpp"

namespace gputally::history {
namespace {

// Times are seconds on the inputs' clock, and whatever is unknown is NULL.
constexpr std::string_view kJobTables = R"sql(
CREATE TABLE inputs (
  input INTEGER PRIMARY KEY,
  imported_s REAL NOT NULL,
  fingerprint INTEGER,  -- of its records; NULL once some of them may have been removed
  first_s REAL, last_s REAL,
  path TEXT NOT NULL, format TEXT NOT NULL,
  rows INTEGER NOT NULL, steps INTEGER NOT NULL, rejected INTEGER NOT NULL,
  duplicates INTEGER NOT NULL,
  holds_samples INTEGER NOT NULL, has_jobs INTEGER NOT NULL, has_gpus INTEGER NOT NULL,
  counts_by_tres INTEGER NOT NULL, has_local_times INTEGER NOT NULL,
  has_relative_times INTEGER NOT NULL, tells_eligible INTEGER NOT NULL,
  arrivals INTEGER NOT NULL, ends INTEGER NOT NULL,
  first_arrival_s REAL, last_arrival_s REAL, first_start_s REAL, last_start_s REAL,
  first_end_s REAL, last_end_s REAL, taken_s REAL
);
CREATE INDEX inputs_by_fingerprint ON inputs (fingerprint);

CREATE TABLE input_columns (
  input INTEGER NOT NULL REFERENCES inputs ON DELETE CASCADE,
  position INTEGER NOT NULL, name TEXT NOT NULL, meaning TEXT NOT NULL,
  PRIMARY KEY (input, position)
) WITHOUT ROWID;

CREATE TABLE rejected_rows (
  input INTEGER NOT NULL REFERENCES inputs ON DELETE CASCADE,
  position INTEGER NOT NULL, line INTEGER NOT NULL, reason TEXT NOT NULL, excerpt TEXT NOT NULL,
  PRIMARY KEY (input, position)
) WITHOUT ROWID;

CREATE TABLE notices (
  input INTEGER NOT NULL REFERENCES inputs ON DELETE CASCADE,
  is_general INTEGER NOT NULL,  -- about all the inputs of an import, and kept with each
  id TEXT NOT NULL, is_warning INTEGER NOT NULL,
  text TEXT NOT NULL, remedy TEXT NOT NULL, command TEXT NOT NULL, example TEXT NOT NULL
);
CREATE INDEX notices_by_input ON notices (input);

CREATE TABLE attempts (
  attempt INTEGER PRIMARY KEY,
  input INTEGER NOT NULL,
  id TEXT, raw_id INTEGER, tasks INTEGER NOT NULL,
  state TEXT NOT NULL, launch TEXT NOT NULL, started INTEGER NOT NULL,
  gpus_doubted INTEGER NOT NULL,  -- it shows none, on a cluster that has yet to show any
  cluster TEXT, user TEXT, account TEXT, partition TEXT, qos TEXT, name TEXT, workload TEXT,
  nodes TEXT, gpu_models TEXT,
  submit_s REAL, eligible_s REAL, start_s REAL, end_s REAL, run_s REAL, wait_s REAL, gpus REAL,
  limit_s REAL, cpus REAL, node_count REAL, memory_mib REAL,
  first_s REAL, last_s REAL,  -- of all its times
  span_bits INTEGER NOT NULL  -- they lie less than 2^span_bits apart; 63 while unfinished
);
CREATE INDEX attempts_by_id ON attempts (id);
CREATE INDEX attempts_by_raw_id ON attempts (raw_id) WHERE raw_id <> id;
CREATE INDEX attempts_by_time ON attempts (span_bits, first_s);
-- By 24 days first, so that an import writes to the same few pages however long the history is.
CREATE INDEX attempts_by_name ON attempts (CAST(start_s / 2097152 AS INTEGER), user, name, start_s)
  WHERE start_s IS NOT NULL;
CREATE INDEX attempts_in_doubt ON attempts (cluster) WHERE gpus_doubted;

CREATE TABLE clusters_with_gpus (cluster TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE reported_use (
  id TEXT NOT NULL, node TEXT, start_s REAL, gpu_index INTEGER, source TEXT NOT NULL,
  seconds REAL, util_mean_pct REAL, util_max_pct REAL,
  memory_util_mean_pct REAL, memory_util_max_pct REAL,
  memory_used_max_mib REAL, memory_total_mib REAL, power_mean_w REAL, power_max_w REAL,
  pcie_rx_mean_mb_s REAL, pcie_rx_max_mb_s REAL, pcie_tx_mean_mb_s REAL, pcie_tx_max_mb_s REAL
);
CREATE INDEX reported_use_by_id ON reported_use (id);

CREATE TABLE host_use (
  id TEXT NOT NULL, cluster TEXT NOT NULL, start_s REAL NOT NULL,
  cpu_s REAL, node_memory_mib REAL, node_energy_j REAL, exit_code INTEGER,
  ran_out_of_memory INTEGER NOT NULL, has_failed_step INTEGER NOT NULL,
  is_memory_whole INTEGER NOT NULL,
  PRIMARY KEY (id, cluster, start_s)
) WITHOUT ROWID;

CREATE TABLE listed_pools (
  gpus REAL NOT NULL, model TEXT NOT NULL, nodes TEXT NOT NULL,  -- one name a line
  cpus_per_node REAL, memory_mib_per_node REAL, from_s REAL, until_s REAL
);

-- One for each cluster and each time that Slurm was asked.
CREATE TABLE slurm_answers (
  cluster TEXT NOT NULL, from_s REAL NOT NULL, until_s REAL NOT NULL,
  has_all_jobs INTEGER NOT NULL, tells_outages INTEGER NOT NULL
);

CREATE TABLE slurm_pools (
  gpus REAL NOT NULL, model TEXT NOT NULL, nodes TEXT NOT NULL,
  cpus_per_node REAL, memory_mib_per_node REAL, from_s REAL, until_s REAL,
  cluster TEXT NOT NULL
);

CREATE TABLE slurm_outages (
  cluster TEXT NOT NULL, nodes TEXT NOT NULL, from_s REAL NOT NULL, until_s REAL NOT NULL
);
CREATE INDEX slurm_outages_by_end ON slurm_outages (cluster, until_s);
)sql";

}  // namespace

const store::Schema& schema() {
  static const std::string first = std::string(kJobTables).append(kUsageTables);
  static const std::array<std::string_view, 1> migrations{first};
  static const store::Schema history{
      .name = "history", .migrations = migrations, .kind = "store", .shares_file = false};
  return history;
}

}  // namespace gputally::history
