#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "report/profile/diagnosis_sections.hpp"
#include "report/profile/short_names.hpp"

namespace gputally::profile {
namespace {

Table device_table(const Diagnosis& diagnosis) {
  Table table{.key = "devices",
              .title = "GPUs",
              .note =
                  "A span runs from the first kernel, copy or memset to the last. Where a "
                  "capture is not complete, the time without work need not be idle.",
              .columns = {{"device", "GPU"},
                          {"rank", "Rank", Unit::kCount},
                          {"id", "Device number", Unit::kCount},
                          {"name", "Model"},
                          {"span_ns", "Span", Unit::kNanoseconds},
                          {"busy_ns", "Busy", Unit::kNanoseconds},
                          {"idle_ns", "Idle", Unit::kNanoseconds},
                          {"idle_share", "Idle share", Unit::kFraction},
                          {"work_count", "Work items", Unit::kCount},
                          {"is_complete", "Complete"},
                          {"input", "", Unit::kCount}}};
  for (const DeviceDiagnosis& device : diagnosis.devices) {
    const Timeline& timeline = *device.timeline;
    const Device* model = timeline.find_device(device.id);
    const TimeShares& time = device.time;
    table.rows.push_back({device.label, timeline.rank, device.id,
                          model == nullptr || model->name.empty() ? Value() : Value(model->name),
                          time.total_ns(), time.busy_ns(), time.idle_ns(),
                          share_of(time.idle_ns(), time.total_ns()), device.work_count,
                          device.is_complete, &timeline - diagnosis.timelines.data()});
  }
  return table;
}

Table use_table(const Diagnosis& diagnosis) {
  Table table{.key = "time.by_use",
              .title = diagnosis.devices.size() > 1 ? "The mean GPU's time" : "The GPU's time",
              .columns = {{"use", "Use"},
                          {"time_ns", "Time", Unit::kNanoseconds},
                          {"share", "Share", Unit::kFraction}},
              .prominence = Prominence::kSummary};
  if (std::ranges::none_of(diagnosis.devices, &DeviceDiagnosis::is_judged)) return table;
  const TimeShares time = mean_time(diagnosis);
  auto uses = kTimeUses;
  std::ranges::stable_sort(uses, std::greater{},
                           [&](const TimeUseName& each) { return time[each.use]; });
  for (const auto& [use, key, label] : uses)
    table.rows.push_back({label, time[use], share_of(time[use], time.total_ns())});
  return table;
}

void add_timeline(Section& section, const Diagnosis& diagnosis) {
  Table table{.key = "timeline",
              .title = "Timeline",
              .columns = {{"device", "GPU"}, {"start_ns", "Time", Unit::kNanoseconds}},
              .prominence = Prominence::kData};
  std::vector<std::string> drawn = add_time_columns(table);
  table.columns.emplace_back("work", "Mostly");
  drawn.emplace_back("work");
  for (const DeviceDiagnosis& device : diagnosis.devices) {
    for (const TimeBucket& bucket : device.buckets) {
      std::vector<Value> row{device.label, bucket.start_ns - device.zero_ns};
      add_time_cells(row, bucket.time);
      row.push_back(bucket.name == kNoSymbol
                        ? Value()
                        : bare_kernel_name(device.timeline->names[bucket.name]));
      table.rows.push_back(std::move(row));
    }
  }
  std::string note =
      "Each GPU's work, and what the host was doing while it had none. Zoom with the slider, or "
      "with Ctrl and the wheel.";
  if (diagnosis.devices.size() > kMostLanes)
    note += fmt::format(" Only the first {} GPUs are drawn.", kMostLanes);
  section.charts.push_back({.kind = Chart::Kind::kAreas,
                            .title = table.title,
                            .note = std::move(note),
                            .table = table.key,
                            .x = "start_ns",
                            .y = std::move(drawn),
                            .group = "device",
                            .wide = true});
  section.tables.push_back(std::move(table));
}

void add_shares_by_device(Section& section, const Diagnosis& diagnosis) {
  Table table{.key = "time.by_device",
              .title = "Each GPU's time",
              .note =
                  "The parts add up to the span. Work that runs at once counts for the first "
                  "of compute, communication and copies.",
              .columns = {{"device", "GPU"}},
              .prominence = Prominence::kDetail};
  std::vector<std::string> uses = add_time_columns(table);
  for (const DeviceDiagnosis& device : diagnosis.devices) {
    table.rows.push_back({device.label});
    add_time_cells(table.rows.back(), device.time);
  }
  section.charts.push_back({.kind = Chart::Kind::kRanking,
                            .title = table.title,
                            .note = table.note,
                            .table = table.key,
                            .x = "device",
                            .y = std::move(uses),
                            .y_label = "Time",
                            .wide = true,
                            .max_rows = 32});
  section.tables.push_back(std::move(table));
}

Table stream_table(const Diagnosis& diagnosis) {
  Table table{.key = "streams",
              .title = "Streams",
              .note =
                  "A stream's gap awaits a launch if the next call begins within it. Otherwise "
                  "it lies between kernels if it is under 30 µs, or is another wait.",
              .columns = {{"device", "GPU"},
                          {"process", "Process"},
                          {"id", "Stream"},
                          {"work_count", "Work items", Unit::kCount},
                          {"span_ns", "Span", Unit::kNanoseconds},
                          {"busy_ns", "Busy", Unit::kNanoseconds},
                          {"idle_ns", "Idle", Unit::kNanoseconds},
                          {"awaiting_launch_ns", "Awaiting a launch", Unit::kNanoseconds},
                          {"between_kernels_ns", "Between kernels", Unit::kNanoseconds},
                          {"other_wait_ns", "Other waits", Unit::kNanoseconds}},
              .prominence = Prominence::kDetail};
  for (const DeviceDiagnosis& device : diagnosis.devices) {
    for (const StreamTime& stream : device.streams) {
      table.rows.push_back({device.label, stream.process == 0 ? Value() : Value(stream.process),
                            stream.id, stream.work_count, stream.span_ns, stream.busy_ns,
                            stream.span_ns - stream.busy_ns, stream.awaiting_launch_ns,
                            stream.between_kernels_ns, stream.other_wait_ns});
    }
  }
  return table;
}

std::vector<Fact> time_facts(const Diagnosis& diagnosis) {
  const bool is_known = std::ranges::any_of(diagnosis.devices, &DeviceDiagnosis::is_judged);
  const TimeShares time = mean_time(diagnosis);
  const auto fact = [&](const char* key, const char* label, Unit unit, Value value,
                        const char* note) {
    return Fact{.key = key,
                .label = label,
                .unit = unit,
                .value = is_known ? std::move(value) : Value(),
                .note = is_known ? note : "The capture holds no complete timeline of a GPU.",
                .prominence = is_known ? Prominence::kSummary : Prominence::kData};
  };
  return {fact("time.span_ns", "Span", Unit::kNanoseconds, time.total_ns(),
               "From the first work to the last"),
          fact("time.busy_share", "Busy", Unit::kFraction,
               share_of(time.busy_ns(), time.total_ns()), "With a kernel, copy or memset")};
}

}  // namespace

TimeShares mean_time(const Diagnosis& diagnosis) {
  const auto judged = std::ranges::count_if(diagnosis.devices, &DeviceDiagnosis::is_judged);
  TimeShares mean;
  for (const DeviceDiagnosis& device : diagnosis.devices) {
    if (!device.is_judged) continue;
    for (const TimeUseName& each : kTimeUses) mean[each.use] += device.time[each.use] / judged;
  }
  return mean;
}

std::vector<std::string> add_time_columns(Table& table) {
  std::vector<std::string> keys;
  for (const TimeUseName& each : kTimeUses) {
    keys.push_back(fmt::format("{}{}_ns", each.use >= TimeUse::kLoading ? "idle_" : "", each.key));
    table.columns.emplace_back(keys.back(), std::string(each.label), Unit::kNanoseconds);
  }
  return keys;
}

void add_time_cells(std::vector<Value>& row, const TimeShares& time) {
  row.insert(row.end(), time.parts_ns.begin(), time.parts_ns.end());
}

Section time_section(const Diagnosis& diagnosis) {
  Section section{.key = "time", .title = "Where the time went", .facts = time_facts(diagnosis)};
  add_timeline(section, diagnosis);
  section.tables.push_back(use_table(diagnosis));
  section.tables.push_back(device_table(diagnosis));
  add_shares_by_device(section, diagnosis);
  section.tables.push_back(stream_table(diagnosis));
  return section;
}

}  // namespace gputally::profile
