#pragma once

#include <string_view>

namespace gputally::history {

/// The telemetry's part of version 1 of a store.
inline constexpr std::string_view kUsageTables = R"sql(
CREATE TABLE usage_facts (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  active_util_pct REAL NOT NULL, stalled_util_pct REAL NOT NULL,
  stalled_sm_pct REAL NOT NULL, stalled_power_share REAL NOT NULL,
  has_relative_times INTEGER NOT NULL, has_local_times INTEGER NOT NULL,
  is_simulated INTEGER NOT NULL
);

-- A row for each way in which a device was named. Which of them are one is settled on reading.
CREATE TABLE usage_devices (
  id INTEGER PRIMARY KEY,
  node TEXT NOT NULL, gpu TEXT NOT NULL, uuid TEXT NOT NULL, model TEXT NOT NULL,
  is_node INTEGER NOT NULL,
  files TEXT NOT NULL,  -- without a node: one a line, for jobs may show them to be named after one
  is_machine INTEGER NOT NULL  -- its file is of another machine than the other nameless ones
);

CREATE TABLE usage_owners (
  id INTEGER PRIMARY KEY AUTOINCREMENT,  -- records keep that of a removed owner, so none is reused
  job TEXT NOT NULL, pod TEXT NOT NULL, namespace TEXT NOT NULL,
  last_day INTEGER NOT NULL,
  UNIQUE (job, pod, namespace)
);

CREATE TABLE usage_days (
  device INTEGER NOT NULL REFERENCES usage_devices,
  day INTEGER NOT NULL,  -- from 1970, in UTC
  last_s REAL NOT NULL,  -- of its samples
  record BLOB NOT NULL,  -- see day.hpp
  UNIQUE (device, day)
);
)sql";

}  // namespace gputally::history
