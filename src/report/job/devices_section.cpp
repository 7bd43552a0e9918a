#include <algorithm>
#include <ranges>
#include <utility>

#include "analysis/job/device_tally.hpp"
#include "report/job/sections.hpp"

namespace gputally::job {
namespace {

using enum Unit;

constexpr std::size_t kGpusShown = 16;
constexpr std::size_t kGpusDrawn = 16;
constexpr std::size_t kMomentsDrawn = 128;

std::vector<Column> energy_columns() {
  return {{"label", "Device"},
          {"node", "Node"},
          {"index", "Driver's number", kCount},
          {"uuid", "UUID"},
          {"name", "Model"},
          {"basis", "Basis"},
          {"share", "Share held", kFraction},
          {"note", "Note"},
          {"energy_j", "Energy", kJoules},
          {"uncertainty_j", "±", kJoules},
          {"observed_j", "Observed energy", kJoules},
          {"unobserved_s", "Unobserved", kTiming},
          {"mean_power_w", "Mean power", kWatts}};
}

std::vector<Value> energy_cells(const DeviceUse& device, const JobUse& use) {
  const DeviceInfo& info = device.info;
  return {name_of(device, use),
          device.node,
          info.index,
          info.uuid,
          info.name,
          gputally::name_of(device.basis),
          info.share,
          Value::unless_empty(info.note),
          device.energy_j,
          device.uncertainty_j,
          device.observed_j,
          device.unobserved_s,
          device.energy_j / device.measured_s};
}

Table gpus_table(const JobUse& use) {
  Table table{.key = "gpus",
              .title = "Every figure of each GPU",
              .columns = energy_columns(),
              .prominence = Prominence::kDetail};
  table.columns.insert(table.columns.end(),
                       {{"idle_power_w", "Idle power", kWatts},
                        {"peak_power_w", "Peak power", kWatts},
                        {"power_limit_w", "Power limit", kWatts},
                        {"util_share", "Utilisation", kFraction},
                        {"sm_active_share", "SM activity", kFraction},
                        {"peak_memory_mib", "Peak memory", kMebibytes},
                        {"memory_total_mib", "Memory", kMebibytes},
                        {"peak_temperature_c", "Peak temperature", kCelsius},
                        {"power_capped_s", "Power-capped", kTiming},
                        {"heat_throttled_s", "Throttled by heat", kTiming},
                        {"hardware_throttled_s", "Throttled in hardware", kTiming}});
  for (const DeviceUse& gpu : use.devices | std::views::filter(&DeviceUse::is_gpu)) {
    const Behaviour& seen = gpu.behaviour;
    auto& row = table.rows.emplace_back(energy_cells(gpu, use));
    row.insert(row.end(),
               {gpu.idle_power_w, seen.peak_power_w, seen.power_limit_w, seen.mean_util_pct / 100.0,
                seen.mean_sm_active_pct / 100.0, seen.peak_memory_mib, seen.memory_total_mib,
                seen.peak_temperature_c, seen.braked_by(Brake::kPowerCap),
                seen.braked_by(Brake::kHeat), seen.braked_by(Brake::kHardware)});
  }
  return table;
}

Table others_table(const JobUse& use) {
  Table table{.key = "other_devices",
              .title = "Other devices",
              .note =
                  "A CPU's package and its memory serve every job on the node. A board holds the "
                  "other devices.",
              .columns = energy_columns()};
  for (const DeviceUse& device : use.devices) {
    if (!device.is_gpu()) table.rows.push_back(energy_cells(device, use));
  }
  return table;
}

Table overview_table(const JobUse& use) {
  Table table{.key = "by_gpu",
              .title = "By GPU",
              .note =
                  "Each drew this for everything that ran on it meanwhile. The uncertainty is "
                  "from the sensor's resolution in time, and leaves out its gain error.",
              .columns = {{"label", "Device"},
                          {"energy_j", "Energy", kJoules},
                          {"uncertainty_j", "±", kJoules},
                          {"basis", "Basis"},
                          {"mean_power_w", "Power", kWatts},
                          {"util_share", "Utilisation", kFraction},
                          {"peak_memory_mib", "Memory", kMebibytes},
                          {"name", "Model"}},
              .prominence = Prominence::kSummary};
  for (const DeviceUse& gpu : use.devices | std::views::filter(&DeviceUse::is_gpu)) {
    table.rows.push_back({name_of(gpu, use), gpu.energy_j, gpu.uncertainty_j,
                          gputally::name_of(gpu.basis), gpu.energy_j / gpu.measured_s,
                          gpu.behaviour.mean_util_pct / 100.0, gpu.behaviour.peak_memory_mib,
                          gpu.info.name});
  }
  table.is_shown_whole = table.rows.size() <= kGpusShown;
  return table;
}

Table phases_table(const JobUse& use) {
  Table table{.key = "phases",
              .title = "Work and idle phases",
              .note = "Stalled is busy by utilisation, with hardly any SM activity or power.",
              .columns = {{"label", "GPU"},
                          {"working_s", "Working", kTiming},
                          {"stalled_s", "Stalled", kTiming},
                          {"idle_start_s", "Idle start", kTiming},
                          {"idle_pauses_s", "Paused", kTiming},
                          {"idle_tail_s", "Idle tail", kTiming},
                          {"pauses", "Pauses", kCount},
                          {"longest_pause_s", "Longest pause", kTiming}}};
  for (const DeviceUse& gpu : use.devices) {
    const TimeSplit& split = gpu.behaviour.split;
    if (!gpu.is_gpu() || split.observed_s() == 0) continue;
    table.rows.push_back({name_of(gpu, use), split.working_s, split.stalled_s, split.idle_start_s,
                          split.paused_s, split.idle_tail_s, split.pauses, split.longest_pause_s});
  }
  return table;
}

}  // namespace

Section devices_section(const JobUse& use) {
  return {.key = "devices",
          .title = "Devices",
          .tables = {overview_table(use), phases_table(use), gpus_table(use), others_table(use)}};
}

Section timeline_section(const JobUse& use) {
  Table table{.key = "timeline",
              .columns = {{"time_s", "Time since the start", kSeconds},
                          {"label", "GPU"},
                          {"power_w", "Power", kWatts},
                          {"util_share", "Utilisation", kFraction},
                          {"memory_used_mib", "Memory used", kMebibytes}},
              .prominence = Prominence::kData};
  auto gpus = use.devices | std::views::filter(&DeviceUse::is_gpu);
  for (const DeviceUse& gpu : gpus | std::views::take(kGpusDrawn)) {
    const std::vector<Moment>& timeline = gpu.behaviour.timeline;
    for (const Moment& moment : coarsened(timeline, kMomentsDrawn)) {
      // The lines of a chart share their times, so a GPU that joined a moment later is not moved.
      table.rows.push_back({moment.unix_s - timeline.front().unix_s, name_of(gpu, use),
                            moment.power_w, moment.util_pct / 100.0, moment.memory_mib});
    }
  }
  const bool is_cut = std::cmp_greater(std::ranges::distance(gpus), kGpusDrawn);
  const auto chart = [&](const char* title, const char* column, bool wide) {
    return Chart{.kind = Chart::Kind::kLines,
                 .title = title,
                 .note = is_cut ? "Of the first 16 GPUs." : "",
                 .table = table.key,
                 .x = "time_s",
                 .y = {column},
                 .group = "label",
                 .wide = wide};
  };
  Section section{.key = "over-time", .title = "Over time"};
  if (!table.rows.empty()) {
    section.charts = {chart("GPU power", "power_w", true),
                      chart("Utilisation", "util_share", false),
                      chart("GPU memory", "memory_used_mib", false)};
  }
  section.tables.push_back(std::move(table));
  return section;
}

}  // namespace gputally::job
