#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "formats/profile/nvidia/nsys_export.hpp"
#include "formats/profile/recorded_numbers.hpp"

namespace gputally::profile {
namespace {

/// Calls `complete` for each sound row of a table whose sixth column is the process.
template <typename Complete>
void add_nsys_work(NsysReading& reading, TableRows rows, WorkKind kind, Complete complete) {
  while (rows.next()) {
    std::optional<GpuWork> work = work_in(rows, kind, reading.times);
    if (!work) continue;
    work->process = NsysReading::process_of(rows.whole(5));
    complete(rows, *work);
    reading.timeline.work.push_back(*work);
  }
}

void read_nsys_kernels(NsysReading& reading) {
  const Symbol unnamed = reading.timeline.names.intern("[unnamed kernel]");
  add_nsys_work(reading,
                reading.database.select(
                    "CUPTI_ACTIVITY_KIND_KERNEL",
                    {"start", "end", "deviceId", "streamId", "correlationId", "globalPid",
                     "demangledName", "shortName", "gridX", "gridY", "gridZ", "blockX", "blockY",
                     "blockZ", "registersPerThread", "staticSharedMemory", "dynamicSharedMemory"},
                    2),
                WorkKind::kKernel, [&](const TableRows& row, GpuWork& work) {
                  work.name = reading.strings.symbol(row.whole(6));
                  if (work.name == kNoSymbol) work.name = reading.strings.symbol(row.whole(7));
                  if (work.name == kNoSymbol) work.name = unnamed;
                  work.shape = reading.numbering.shape(shape_in(row, 8));
                });
}

/// These count from pageable memory, where CUPTI's count from the unknown.
MemoryKind nsys_memory_kind(std::optional<std::int64_t> number) {
  return number >= 0 && number < 7 ? cupti_memory_kind(*number + 1) : MemoryKind::kUnknown;
}

void read_nsys_memory_work(NsysReading& reading) {
  Symbols& names = reading.timeline.names;
  std::map<const CopyKind*, Symbol> copy_names;
  add_nsys_work(reading,
                reading.database.select("CUPTI_ACTIVITY_KIND_MEMCPY",
                                        {"start", "end", "deviceId", "streamId", "correlationId",
                                         "globalPid", "bytes", "copyKind", "srcKind", "dstKind"},
                                        2),
                WorkKind::kCopy, [&](const TableRows& row, GpuWork& work) {
                  const CopyKind& kind = copy_kind(row.whole(7));
                  Symbol& name = copy_names[&kind];
                  if (name == kNoSymbol)
                    name = names.intern(fmt::format("[CUDA memcpy {}]", kind.long_name));
                  work.name = name;
                  work.bytes = as_byte_count(row.whole(6));
                  work.direction = kind.direction;
                  work.source = nsys_memory_kind(row.whole(8));
                  work.destination = nsys_memory_kind(row.whole(9));
                });
  add_nsys_work(reading,
                reading.database.select("CUPTI_ACTIVITY_KIND_MEMSET",
                                        {"start", "end", "deviceId", "streamId", "correlationId",
                                         "globalPid", "bytes", "memKind"},
                                        2),
                WorkKind::kMemset, [&](const TableRows& row, GpuWork& work) {
                  work.name = names.intern("[CUDA memset]");
                  work.bytes = as_byte_count(row.whole(6));
                  work.destination = nsys_memory_kind(row.whole(7));
                });
}

void read_nsys_graphs(NsysReading& reading) {
  Timeline& timeline = reading.timeline;
  const std::size_t other_work = timeline.work.size();
  add_nsys_work(reading,
                reading.database.select(
                    "CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
                    {"start", "end", "deviceId", "streamId", "correlationId", "globalPid"}, 2),
                WorkKind::kGraph, [&](const TableRows& /*row*/, GpuWork& work) {
                  work.name = timeline.names.intern("[CUDA graph]");
                });
  if (timeline.work.size() == other_work) return;
  timeline.notices.push_back(
      {.id = "graphs-as-blocks",
       .level = Notice::Level::kWarning,
       .text = "CUDA graphs were traced as blocks. Each counts as busy throughout, and its kernels "
               "are in no table.",
       .remedy = "To see them, give nsys --cuda-graph-trace=node."});
}

void read_nsys_calls(NsysReading& reading) {
  // With --cudabacktrace, a second row wraps the call's own.
  constexpr std::int64_t kBacktraceClass = 67;
  TableRows rows = reading.database.select(
      "CUPTI_ACTIVITY_KIND_RUNTIME",
      {"start", "end", "globalTid", "correlationId", "nameId", "eventClass"}, 2);
  std::vector<ApiCall> wrappers;
  while (rows.next()) {
    ApiCall call{.correlation = as_correlation(rows.whole(3)),
                 .name = reading.strings.symbol(rows.whole(4)),
                 .thread = reading.thread_of(rows.whole(2))};
    if (!reading.times.take(rows, call)) continue;
    if (rows.whole(5) == kBacktraceClass) {
      wrappers.push_back(call);
    } else {
      reading.timeline.calls.push_back(call);
    }
  }
  if (wrappers.empty()) return;

  std::vector<std::pair<Index, Correlation>> known;
  known.reserve(reading.timeline.calls.size());
  for (const ApiCall& call : reading.timeline.calls)
    known.emplace_back(call.thread, call.correlation);
  std::ranges::sort(known);
  for (const ApiCall& wrapper : wrappers) {
    if (!std::ranges::binary_search(known, std::pair(wrapper.thread, wrapper.correlation)))
      reading.timeline.calls.push_back(wrapper);
  }
}

void read_nsys_spans(NsysReading& reading, std::string_view table, BigVector<HostSpan>& spans) {
  TableRows rows = reading.database.select(table, {"start", "end", "globalTid", "nameId"});
  while (rows.next()) {
    HostSpan span{.name = reading.strings.symbol(rows.whole(3)),
                  .thread = reading.thread_of(rows.whole(2))};
    if (rows.whole(1) && reading.times.take(rows, span)) spans.push_back(span);
  }
}

struct EventRecord {
  std::uint32_t process = 0;
  std::uint32_t event = 0;
  Correlation correlation = 0;
  std::uint32_t stream = 0;

  friend auto operator<=>(const EventRecord&, const EventRecord&) = default;
};

std::vector<EventRecord> read_event_records(const ProfileDatabase& database) {
  std::vector<EventRecord> records;
  TableRows rows = database.select("CUPTI_ACTIVITY_KIND_CUDA_EVENT",
                                   {"globalPid", "eventId", "correlationId", "streamId"});
  while (rows.next()) {
    records.push_back({.process = NsysReading::process_of(rows.whole(0)),
                       .event = small_id(rows.whole(1)),
                       .correlation = as_correlation(rows.whole(2)),
                       .stream = small_id(rows.whole(3))});
  }
  std::ranges::sort(records);
  return records;
}

/// `syncType` is numbered differently from one version to the next, and unlike the export's own
/// ENUM table, so the kind is told by what the record names.
void read_nsys_syncs(NsysReading& reading) {
  constexpr std::uint32_t kNoEvent = 0xFFFFFFFF;
  const std::vector<EventRecord> records = read_event_records(reading.database);
  TableRows rows = reading.database.select(
      "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
      {"start", "end", "deviceId", "streamId", "correlationId", "globalPid", "eventId"});
  while (rows.next()) {
    Sync sync{.correlation = as_correlation(rows.whole(4)),
              .device = small_id(rows.whole(2)),
              .stream = small_id(rows.whole(3).value_or(kNoStream)),
              .process = NsysReading::process_of(rows.whole(5))};
    if (!reading.times.take(rows, sync)) continue;
    const EventRecord wait{.process = sync.process,
                           .event = small_id(rows.whole(6).value_or(kNoEvent)),
                           .correlation = sync.correlation};
    if (wait.event == kNoEvent) {
      sync.kind = sync.stream == kNoStream ? SyncKind::kDevice : SyncKind::kStream;
    } else {
      sync.kind = sync.stream == kNoStream ? SyncKind::kEvent : SyncKind::kStreamWaitsForEvent;
      const auto after = std::ranges::lower_bound(records, wait);
      if (after != records.begin() && after[-1].process == wait.process &&
          after[-1].event == wait.event) {
        sync.awaited_record = after[-1].correlation;
        sync.awaited_stream = after[-1].stream;
      }
    }
    reading.timeline.syncs.push_back(sync);
  }
}

}  // namespace

void read_nsys_events(NsysReading& reading) {
  read_nsys_kernels(reading);
  read_nsys_memory_work(reading);
  read_nsys_graphs(reading);
  read_nsys_calls(reading);
  read_nsys_syncs(reading);
  read_nsys_spans(reading, "OSRT_API", reading.timeline.os_calls);
  // Not CUPTI_ACTIVITY_KIND_OVERHEAD, which holds the driver's costs, such as loading modules.
  read_nsys_spans(reading, "PROFILER_OVERHEAD", reading.timeline.overhead);
}

}  // namespace gputally::profile
