#include "formats/samples/tables/sample_columns.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "formats/cells/date_time.hpp"
#include "formats/cells/duration.hpp"
#include "formats/cells/number.hpp"
#include "formats/jobs/fields.hpp"
#include "formats/samples/tables/device_name.hpp"

namespace gputally {
namespace {

using enum Role;
using Cells = std::vector<std::string_view>;

constexpr std::int64_t kMostGpusInNode = 64;

bool is_number(std::string_view cell) {
  return parse_number(NumberAndUnit(cell).number, DecimalMark::kUnknown).status != CellStatus::kBad;
}

/// `A100` or `Tesla T4`.
bool can_name_model(std::string_view cell) {
  if (const DeviceName name(cell); name.gpu != cell && name.node.empty()) return false;
  return contains(cell, " ") ||
         (cell.front() != to_lower(cell.front()) && std::ranges::any_of(cell, is_digit));
}

bool is_gpu_index(std::string_view cell) { return parse_digits(DeviceName(cell).gpu).has_value(); }

/// Not a model, a utilisation or the number of a row, which such columns also hold.
bool can_name_gpu(std::string_view cell) {
  const DeviceName name(cell);
  if (const auto index = parse_digits(name.gpu)) return *index < kMostGpusInNode;
  return name.gpu.empty() ||
         (!contains(cell, " ") && !cell.ends_with('%') && !parse_number(cell, DecimalMark::kPoint));
}

bool is_time_of_day(std::string_view cell) {
  return contains(cell, ":") &&
         parse_date_time(cell, DateOrder::kUnknown).status == CellStatus::kBad;
}

/// A GPU's index comes round again, unless the table is one snapshot, which may touch two seconds.
bool numbers_rows(const Cells& cells, const Cells& times) {
  std::set<std::string_view> seconds;
  for (const std::string_view time : times) {
    const std::size_t mark = time.rfind('.');
    const bool has_fraction = mark != std::string_view::npos && parse_digits(time.substr(mark + 1));
    seconds.insert(has_fraction ? time.substr(0, mark) : time);
  }
  return seconds.size() > 2 && std::set(cells.begin(), cells.end()).size() == cells.size();
}

/// There, `job` is the name of a scrape.
bool is_from_prometheus(const std::vector<std::string>& names) {
  return std::ranges::any_of(
      names, [](const std::string& name) { return name == "instance" || name == "__name__"; });
}

/// Whether a column's cells bear out what its name suggests.
bool suits(Role role, std::string_view name, const Cells& cells, const Cells& times,
           const std::vector<std::string>& names) {
  if ((name == "index" || name == "idx") && numbers_rows(cells, times)) return false;
  if (name == "job" && is_from_prometheus(names)) {
    return std::ranges::none_of(cells,
                                [](std::string_view cell) { return is_letter(cell.front()); });
  }
  if (role == kGpu) return name.ends_with("id") || std::ranges::all_of(cells, can_name_gpu);
  // In machine learning, these are a pass over the data and a neural network.
  if (name == "epoch") return !cells.empty() && cells.front().size() >= 10;
  if (role == kModel && (name == "name" || name == "model" || name == "gpu"))
    return std::ranges::all_of(cells, can_name_model);
  return true;
}

}  // namespace

SampleColumns::SampleColumns(const std::vector<std::string>& names, const FirstRows& first,
                             const ReadOptions& options) {
  for (const ColumnMapping& mapping : options.sample_columns) bind_mapping(names, mapping);
  bind_role(kValue, names, first);
  if ((*this)[kValue]) bind_role(kMetric, names, first);
  if (is_long()) {
    bind_role(kUnit, names, first);
  } else {
    for (const Role role : {kValue, kMetric}) roles_[static_cast<std::size_t>(role)].reset();
  }
  for (const Role role : {kTime, kNode, kGpu, kUuid, kSlice, kModel, kJob, kPod, kNamespace})
    bind_role(role, names, first);
  if (const auto time = (*this)[kTime]) {
    if (time_unit_s_ == 0) time_unit_s_ = ColumnName(names[*time]).unit_s;
    const Cells cells = first.cells_of(*time);
    if (!cells.empty() && is_time_of_day(cells.front())) bind_role(kDate, names, first);
  }
  if (is_long()) {
    readings_.clear();
    counter_.reset();
  } else {
    bind_readings(names, first);
  }
}

/// A mapping whose column the table lacks is meant for another table.
void SampleColumns::bind_mapping(const std::vector<std::string>& names,
                                 const ColumnMapping& mapping) {
  const auto measure = measure_mapped_by(mapping);
  const std::size_t column =
      std::ranges::find(names, folded(mapping.column), folded) - names.begin();
  if (column == names.size()) return;
  if (measure) {
    bind({.column = column, .measure = *measure});
    return;
  }
  const Role role = std::ranges::find(all_roles(), mapping.meaning, &RoleInfo::key)->role;
  roles_[static_cast<std::size_t>(role)] = column;
  if (role == kTime) time_unit_s_ = seconds_in(mapping.unit).value_or(0);
}

void SampleColumns::bind_role(Role role, const std::vector<std::string>& names,
                              const FirstRows& first) {
  std::optional<std::size_t>& bound = roles_[static_cast<std::size_t>(role)];
  const std::vector<ColumnName> keys(names.begin(), names.end());
  if (bound) return;
  const auto time = (*this)[kTime];
  const Cells times = time ? first.cells_of(*time) : Cells{};
  std::vector<std::size_t> suited;
  for (const std::string_view wanted :
       split(all_roles()[static_cast<std::size_t>(role)].names, ' ')) {
    for (std::size_t column = 0; column < keys.size(); ++column) {
      const bool is_named =
          keys[column].whole == wanted || (role == kTime && keys[column].stem == wanted);
      if (is_named && !contains(names[column], "%") && !is_taken(column) &&
          suits(role, wanted, first.cells_of(column), times, names)) {
        suited.push_back(column);
      }
    }
  }
  if (suited.empty()) return;
  // A text may be a model, which tells no GPUs apart, so a column of indexes comes first.
  const auto tells_gpus = [&](std::size_t column) {
    const Cells cells = first.cells_of(column);
    return !cells.empty() && std::ranges::all_of(cells, is_gpu_index);
  };
  const auto best = role == kGpu ? std::ranges::find_if(suited, tells_gpus) : suited.end();
  bound = best == suited.end() ? suited.front() : *best;
}

void SampleColumns::bind_readings(const std::vector<std::string>& names, const FirstRows& first) {
  // Of two columns for one metric, the one with readings wins, then the one that says "GPU".
  std::multimap<std::pair<bool, bool>, ReadingColumn> candidates;
  for (std::size_t column = 0; column < names.size(); ++column) {
    auto reading = reading_named(names[column]);
    if (!reading || is_taken(column)) continue;
    reading->column = column;
    const Cells cells = first.cells_of(column);
    const bool is_text = !cells.empty() && std::ranges::none_of(cells, [](std::string_view cell) {
      return std::ranges::any_of(cell, is_digit) && is_number(cell);
    });
    if (is_text || (!reading->measure.metric && !keeps_rising(column, first))) continue;
    candidates.emplace(std::pair(cells.empty(), !contains(lower(names[column]), "gpu")), *reading);
  }
  for (const auto& [rank, reading] : candidates) bind(reading);
  // Beside the columns of single GPUs, one without an index is their total or their mean.
  if (has_column_per_gpu()) {
    std::erase_if(readings_,
                  [](const auto& each) { return each.gpu.empty() && !each.measure.is_of_node(); });
    counter_.reset();
  }
  std::ranges::sort(readings_, {}, [](const ReadingColumn& each) {
    return std::tuple(each.measure.is_of_node(), each.gpu, each.measure.metric);
  });
}

void SampleColumns::bind(const ReadingColumn& reading) {
  const auto is_twin = [&](const ReadingColumn& other) {
    return other.measure.metric == reading.measure.metric && other.gpu == reading.gpu;
  };
  if (!reading.measure.metric) {
    if (!counter_) counter_ = reading;
  } else if (std::ranges::none_of(readings_, is_twin)) {
    readings_.push_back(reading);
  }
}

/// Tells a counter, which only a reset lowers, from the energy of each interval.
bool SampleColumns::keeps_rising(std::size_t column, const FirstRows& first) const {
  std::map<std::string, double> last_of_device;
  int rises = 0;
  int falls = 0;
  for (const FirstRows::Entry& row : first.rows) {
    const auto number = parse_number(NumberAndUnit(row.cells[column]).number, DecimalMark::kPoint);
    if (!number) continue;
    std::string device;
    for (const Role role : {kNode, kGpu, kUuid}) {
      if (const auto label = (*this)[role]) device += row.cells[*label] + '\n';
    }
    double& last = last_of_device.try_emplace(device, number.value).first->second;
    rises += number.value > last ? 1 : 0;
    falls += number.value < last ? 1 : 0;
    last = number.value;
  }
  return rises > 0 && falls <= 1 + (rises / 10);
}

bool SampleColumns::has_column_per_gpu() const {
  return std::ranges::any_of(readings_, [](const auto& each) { return !each.gpu.empty(); });
}

bool SampleColumns::has_node_readings() const {
  return std::ranges::any_of(readings_, [](const auto& each) { return each.measure.is_of_node(); });
}

bool SampleColumns::names_gpus() const {
  return (*this)[kGpu] || (*this)[kUuid] || has_column_per_gpu();
}

bool SampleColumns::holds_readings(std::size_t column) const {
  return (*this)[kValue] == column || (counter_ && counter_->column == column) ||
         std::ranges::count(readings_, column, &ReadingColumn::column) > 0;
}

std::string SampleColumns::meaning_of(std::size_t column) const {
  for (const RoleInfo& info : all_roles()) {
    if ((*this)[info.role] == column) return std::string(info.meaning);
  }
  if (counter_ && counter_->column == column) return counter_->measure.description();
  const auto reading = std::ranges::find(readings_, column, &ReadingColumn::column);
  if (reading == readings_.end()) return {};
  const std::string meaning = reading->measure.description();
  return reading->gpu.empty() ? meaning : fmt::format("{} of GPU {}", meaning, reading->gpu);
}

}  // namespace gputally
