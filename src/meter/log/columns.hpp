#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gputally/devices.hpp>

#include "formats/table/shape.hpp"

namespace gputally::meter {

/// Where a window log, ours or Zeus's, has each thing. Other columns are passed over.
struct LogColumns {
  using Column = std::optional<std::size_t>;
  struct OfDevice {
    Column energy;
    Column uncertainty;
    Column basis;
    Column idle_power;
  };

  static bool knows(std::string_view name);
  /// Throws `InputError` if a column that is needed is missing, or one comes twice.
  explicit LogColumns(const Header& header);

  Column begin;
  Column name;
  Column elapsed;
  Column units;
  Column overlapped;
  Column schema;
  std::vector<DeviceInfo> devices;
  /// One for each of `devices`.
  std::vector<OfDevice> of_devices;
  std::vector<std::size_t> numbers;
  bool is_from_zeus = false;
  TableShape shape;

 private:
  Column* column_called(const std::string& key);
};

}  // namespace gputally::meter
