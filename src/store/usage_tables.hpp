#pragma once

#include <string_view>

namespace gputally::store {

/// The telemetry's part of version 1 of a store, which app/usage reads and writes.
///
/// A `day` counts from 1970 in UTC. Its `record` (analysis/stored/day.hpp) is all that a report
/// reads; the other columns repeat its totals for SQL, and are NULL where nothing was measured.
inline constexpr std::string_view kUsageTables = R"sql(
CREATE TABLE usage_facts (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  active_util_pct REAL NOT NULL,
  stalled_util_pct REAL NOT NULL,
  stalled_sm_pct REAL NOT NULL,
  stalled_power_share REAL NOT NULL,
  has_local_times INTEGER NOT NULL DEFAULT 0,
  is_simulated INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE usage_devices (
  id INTEGER PRIMARY KEY,
  node TEXT NOT NULL,
  gpu TEXT NOT NULL,
  uuid TEXT NOT NULL,
  model TEXT NOT NULL,
  is_node INTEGER NOT NULL,
  -- Without a node, the file that brought it, which jobs may later show to be named after one.
  file TEXT NOT NULL
);
CREATE TABLE usage_owners (
  -- Records keep the number of an owner that was removed, so none is ever given twice.
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  job TEXT NOT NULL,
  pod TEXT NOT NULL,
  namespace TEXT NOT NULL,
  last_day INTEGER NOT NULL,
  UNIQUE (job, pod, namespace)
);
CREATE TABLE usage_days (
  device INTEGER NOT NULL REFERENCES usage_devices,
  day INTEGER NOT NULL,
  samples INTEGER,
  observed_s REAL,
  active_s REAL,
  stalled_s REAL,
  metered_s REAL,
  energy_j REAL,
  gpu_util_pct REAL,
  sm_active_pct REAL,
  power_w REAL,
  memory_used_mib REAL,
  peak_memory_mib REAL,
  record BLOB NOT NULL,
  UNIQUE (device, day)
);
)sql";

}  // namespace gputally::store
