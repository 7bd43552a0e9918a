#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/time.hpp"
#include "report/json_writer.hpp"
#include "report/watch/outputs.hpp"

namespace gputally::watch {
namespace {

using enum DeviceKind;
using Cells = std::vector<std::pair<std::string, Value>>;

/// No sensor is finer than a thousandth.
Maybe<> rounded(Maybe<> number) { return number ? std::round(*number * 1e3) / 1e3 : number; }

/// `2025-09-26T08:00:04.250Z`.
std::string stamp(double unix_s) {
  const std::int64_t ms = std::llround(unix_s * 1000);
  const std::int64_t whole_s = ms / 1000;
  std::string text = TimeZone().iso(static_cast<double>(whole_s));
  return text.insert(text.size() - 1, fmt::format(".{:03}", ms % 1000));
}

Cells energy_cells(const DeviceFrame& device) {
  return {{"basis", device.basis},
          {"share", device.info.share},
          {"energy_j", rounded(device.energy_j())},
          {"unobserved_s", rounded(device.unobserved_s)}};
}

Cells reading_cells(const DeviceFrame& device) {
  Cells cells;
  for (const Metric metric : kGpuMetrics) {
    if (device.is_gpu() || metric == Metric::kPower)
      cells.emplace_back(info_of(metric).key, rounded(device[metric]));
  }
  return cells;
}

Cells yield_cells(const Yield& yield) {
  return {{"units", yield.units},
          {"units_per_s", yield.units_per_s},
          {"gpu_j_per_unit", yield.j_per_unit},
          {"gpu_j_per_unit_above_idle", yield.j_per_unit_above_idle}};
}

void append(Cells& cells, const Cells& more) {
  cells.insert(cells.end(), more.begin(), more.end());
}

Value throttle_cell(const DeviceFrame& gpu) {
  if (!gpu.throttled_by) return {};
  if (gpu.throttled_by->empty()) return "none";
  return fmt::to_string(fmt::join(*gpu.throttled_by, " "));
}

Cells gpu_cells(const DeviceFrame& gpu) {
  Cells cells{{"gpu", gpu.info.index}, {"uuid", gpu.info.uuid}, {"model", gpu.info.name}};
  append(cells, energy_cells(gpu));
  append(cells, reading_cells(gpu));
  cells.emplace_back("throttled_by", throttle_cell(gpu));
  return cells;
}

/// The names are those that `gputally report` knows. It would take empty columns for a GPU, so a
/// machine without one has none, unless its rows may stand among those of other machines.
Cells csv_cells(const Frame& frame, const DeviceFrame& device) {
  Cells cells{{"time", stamp(frame.unix_s)}, {"node", frame.node}, {"job", frame.label("hpc_job")}};
  if (device.is_gpu()) {
    append(cells, gpu_cells(device));
  } else if (frame.is_streamed) {
    for (const auto& cell : gpu_cells({})) cells.emplace_back(cell.first, Value());
  }
  for (const auto& [kind, name] : {std::pair(kCpu, "cpu"), {kDram, "dram"}, {kBoard, "board"}}) {
    cells.emplace_back(fmt::format("{}_power_w", name), rounded(frame.power_w(kind)));
    cells.emplace_back(fmt::format("{}_energy_j", name), rounded(frame.energy_j(kind)));
  }
  append(cells, yield_cells(frame.work ? frame.work->so_far : Yield{}));
  return cells;
}

std::string csv_line(const Cells& cells, bool is_header) {
  std::vector<Value> row;
  row.reserve(cells.size());
  for (const auto& [key, value] : cells) row.push_back(is_header ? Value(key) : value);
  return csv_row(row) + '\n';
}

void write(JsonWriter& json, const Cells& cells) {
  for (const auto& [key, value] : cells) json.key(key).value(value);
}

/// A missing list is null, which an empty one is not.
template <typename Item, typename Write>
void write_list(JsonWriter& json, std::string_view key,
                const std::optional<std::vector<Item>>& items, const Write& write_item) {
  if (!items) {
    json.key(key).value({});
    return;
  }
  json.key(key).open_list();
  for (const Item& item : *items) write_item(item);
  json.close();
}

void write_object(JsonWriter& json, const Cells& cells) {
  json.open_object();
  write(json, cells);
  json.close();
}

void write_device(JsonWriter& json, const DeviceFrame& device) {
  json.open_object();
  write(json, {{"kind", device.kind},
               {"index", device.info.index},
               {"uuid", device.info.uuid},
               {"name", device.info.name}});
  write(json, energy_cells(device));
  write(json, reading_cells(device));
  if (device.is_gpu()) {
    json.key("idle_power_w").value(rounded(device.idle_power_w));
    write_list(json, "throttled_by", device.throttled_by,
               [&](std::string_view reason) { json.value(reason); });
    write_list(json, "processes", device.processes, [&](const Process& process) {
      write_object(json, {{"pid", process.pid},
                          {"name", Value::unless_empty(process.name)},
                          {"memory_mib", rounded(process.memory_mib)}});
    });
  }
  json.close();
}

void write_work(JsonWriter& json, const WorkFrame& work) {
  json.open_object();
  json.key("unit").value(work.unit);
  write(json, yield_cells(work.so_far));
  json.key("recent").open_object();
  json.key("elapsed_s").value(rounded(work.recent_s));
  write(json, yield_cells(work.recent));
  json.close();
  json.close();
}

}  // namespace

std::string csv_header(const Frame& frame) {
  return csv_line(csv_cells(frame, frame.devices.at(0)), true);
}

std::string csv_rows(const Frame& frame) {
  std::string rows;
  for (const DeviceFrame& device : frame.devices) {
    if (device.is_gpu()) rows += csv_line(csv_cells(frame, device), false);
  }
  return rows.empty() ? csv_line(csv_cells(frame, frame.devices.at(0)), false) : rows;
}

std::string json_line(const Frame& frame) {
  JsonWriter json;
  json.open_object(JsonWriter::Layout::kOneLine);
  write(json, {{"schema", 1},
               {"time", stamp(frame.unix_s)},
               {"elapsed_s", rounded(frame.elapsed_s)},
               {"last", frame.is_last},
               {"simulated", frame.is_simulated()},
               {"node", frame.node}});
  write_object(json.key("labels"), {frame.labels.begin(), frame.labels.end()});
  json.key("gpu_energy_j").value(rounded(frame.energy_j(kGpu)));
  for (const bool of_gpus : {true, false}) {
    json.key(of_gpus ? "gpus" : "host_devices").open_list();
    for (const DeviceFrame& device : frame.devices) {
      if (device.is_gpu() == of_gpus) write_device(json, device);
    }
    json.close();
  }
  if (frame.work) {
    write_work(json.key("work"), *frame.work);
  } else {
    json.key("work").value({});
  }
  json.key("warnings").open_list();
  for (const Warning& warning : frame.warnings)
    write_object(json, {{"id", warning.id}, {"text", warning.text}, {"remedy", warning.remedy}});
  json.close();
  json.close();
  return std::move(json).take() + '\n';
}

}  // namespace gputally::watch
