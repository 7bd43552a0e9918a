#include "formats/profile/nvidia/nvprof_table.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/word_lists.hpp"
#include "formats/profile/nvidia/kernel_counters.hpp"
#include "formats/table/dialect.hpp"

namespace gputally::profile {
namespace {

/// Cells are parted by two spaces or more, except within the last.
std::vector<std::string> spaced_cells(std::string_view line, std::size_t most) {
  std::vector<std::string> cells;
  while (!line.empty()) {
    const std::size_t end =
        cells.size() + 1 < most ? std::min(line.find("  "), line.find('\t')) : line.size();
    cells.emplace_back(trim(line.substr(0, end)));
    line = trim(line.substr(std::min(end, line.size())));
  }
  return cells;
}

bool split_nvprof_csv(std::string_view line, std::vector<std::string>& cells) {
  return split_cells(line, {.delimiter = ",", .has_quotes = true}, cells);
}

}  // namespace

std::optional<NvprofTable> NvprofTable::headed_by(std::string_view line) {
  NvprofTable table;
  table.is_csv_ = contains(line, ",");
  const std::string_view first = line.substr(line.starts_with('"') ? 1 : 0);
  if (!starts_with_any(first, {"Type", "Time(%)", "Start", "Invocations", "Device", "Count"}))
    return std::nullopt;
  if (table.is_csv_) {
    split_nvprof_csv(line, table.columns_);
  } else {
    table.columns_ = spaced_cells(line, limits::kColumns);
  }
  const auto has_both = [&](const char* a, const char* b) { return table.has(a) && table.has(b); };
  if (has_both("Time(%)", "Name") || has_both("Duration", "Name") ||
      has_both("Invocations", "Avg") || has_both("Kernel", "Stream") ||
      has_both("Total Time", "Name"))
    return table;
  return std::nullopt;
}

bool NvprofTable::read_row(std::string_view line) {
  if (!is_csv_) {
    // The type is printed only on a group's first row.
    const bool lacks_type = columns_[0] == "Type" && !line.empty() && is_digit(line[0]);
    cells_ = spaced_cells(line, columns_.size() - (lacks_type ? 1 : 0));
    if (lacks_type) cells_.emplace(cells_.begin());
    return cells_.size() == columns_.size();
  }
  if (!split_nvprof_csv(line, cells_) || cells_.size() < 2) return false;
  if (units_.empty() && std::ranges::none_of(line, is_digit)) {
    units_ = cells_;
    units_.resize(columns_.size());
    return false;
  }
  // Some rows leave out the correlation id after the name.
  if (cells_.size() <= std::min(place_of("Name"), columns_.size() - 1)) return false;
  cells_.resize(columns_.size());
  return true;
}

std::size_t NvprofTable::place_of(std::string_view column) const {
  return std::ranges::find(columns_, column) - columns_.begin();
}

bool NvprofTable::has(std::string_view column) const { return place_of(column) < columns_.size(); }

std::string_view NvprofTable::text(std::string_view column) const {
  const std::size_t place = place_of(column);
  return place < cells_.size() && cells_[place] != "-" ? trim(cells_[place]) : "";
}

std::optional<CounterValue> NvprofTable::quantity(std::string_view column) const {
  std::string_view cell = text(column);
  if (cell.ends_with(')')) {
    take_until(cell, '(');
    cell = take_until(cell, ')');
  }
  double number = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), number);
  if (error != std::errc{} || !std::isfinite(number)) return std::nullopt;
  std::string_view unit(end, cell.end());
  if (unit.empty() && !units_.empty()) unit = units_[place_of(column)];
  return counter_value(column, number, unit);
}

Maybe<> NvprofTable::number(std::string_view column) const {
  const std::optional<CounterValue> found = quantity(column);
  return found && found->value >= 0 && found->value < 4e18 ? found->value : Maybe<>();
}

Maybe<> NvprofTable::nanoseconds(std::string_view column) const {
  const std::optional<CounterValue> found = quantity(column);
  const bool is_time = found && found->unit == "s" && found->value >= 0 && found->value < 2e9;
  return is_time ? std::round(found->value * 1e9) : Maybe<>();
}

}  // namespace gputally::profile
