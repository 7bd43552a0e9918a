#include "history/usage/devices.hpp"

#include "base/text.hpp"
#include "history/cells.hpp"

namespace gputally::history {

std::vector<DeviceRow> read_device_rows(store::Database& database) {
  std::vector<DeviceRow> rows;
  database.for_each_row("SELECT * FROM usage_devices ORDER BY id", {},
                        [&](const store::Statement& row) {
                          CellReader cells(row);
                          rows.push_back({.id = cells.whole(),
                                          .node = cells.text(),
                                          .gpu = cells.text(),
                                          .uuid = cells.text(),
                                          .model = cells.text(),
                                          .is_node = cells.flag(),
                                          .files = cells.text(),
                                          .is_machine = cells.flag()});
                        });
  return rows;
}

void write_device_row(store::Database& database, DeviceRow& row) {
  row.id =
      database
          .query("REPLACE INTO usage_devices VALUES (nullif(?, 0), ?,?,?,?, ?,?,?) RETURNING id",
                 {row.id, row.node, row.gpu, row.uuid, row.model, row.is_node, row.files,
                  row.is_machine})[0][0]
          .whole();
}

std::string StoredDevices::node_of(const DeviceRow& row) const {
  if (!row.node.empty()) return row.node;
  const samples::JobEdges::Node* found = nullptr;
  for (const std::string_view file : split(row.files, '\n')) {
    const auto* node = jobs_.node_of_file(file);
    if (node == nullptr) continue;
    // Which samples came from which file is not kept, so none can be given to either node.
    if (found != nullptr && found != node) return "";
    found = node;
  }
  if (found != nullptr) return found->name;
  return row.is_machine ? row.files : "";
}

std::uint32_t StoredDevices::find(const DeviceRow& row) {
  const std::uint32_t device = registry_.device_of({.node = row.node,
                                                    .gpu = row.gpu,
                                                    .uuid = row.uuid,
                                                    .model = row.model,
                                                    .is_node = row.is_node},
                                                   {.node = node_of(row)});
  rows_.resize(registry_.devices().size());
  return device;
}

std::uint32_t StoredDevices::add(const DeviceRow& row) {
  const std::uint32_t device = find(row);
  count_in(device, row);
  return device;
}

}  // namespace gputally::history
