#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ingest/samples/device_registry.hpp"
#include "model/site.hpp"
#include "store/database.hpp"

namespace gputally::history {

/// One way in which samples named a device.
struct DeviceRow {
  /// 0 until it is written.
  std::int64_t id = 0;
  std::string node;
  std::string gpu;
  std::string uuid;
  std::string model;
  bool is_node = false;
  /// Without a node, those that its samples may have come from, one a line.
  std::string files;
  /// Its file is of another machine than the others that name none.
  bool is_machine = false;
};

/// In the order in which they came.
std::vector<DeviceRow> read_device_rows(store::Database& database);
/// Gives a new row its id.
void write_device_row(store::Database& database, DeviceRow& row);

/// Two nodes that no file can be named after. A node that is the only one so far may not stay so,
/// and among these it is not given every nameless file.
inline GpuPool decoy_nodes() { return {.nodes = {"/", "//"}}; }

/// Finds which rows are one device, by the rules that hold for files.
class StoredDevices {
 public:
  explicit StoredDevices(samples::JobEdges& jobs) : jobs_(jobs), registry_(jobs) {}

  /// Its own, or else the one that its files are named after. May be empty.
  [[nodiscard]] std::string node_of(const DeviceRow& row) const;
  /// The number of the row's device.
  std::uint32_t find(const DeviceRow& row);
  /// From now on the row's days are among the device's.
  void count_in(std::uint32_t device, const DeviceRow& row) { rows_[device].push_back(row.id); }
  /// Does both.
  std::uint32_t add(const DeviceRow& row);

  [[nodiscard]] std::span<const std::int64_t> rows_of(std::uint32_t device) const {
    return rows_[device];
  }
  /// Only its names are set.
  [[nodiscard]] const Device& device(std::uint32_t number) const {
    return registry_.devices()[number];
  }
  DeviceRegistry& registry() { return registry_; }

 private:
  const samples::JobEdges& jobs_;
  DeviceRegistry registry_;
  std::vector<std::vector<std::int64_t>> rows_;
};

}  // namespace gputally::history
