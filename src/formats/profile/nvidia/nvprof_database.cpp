#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/profile/format.hpp"
#include "formats/profile/nvidia/complaints.hpp"
#include "formats/profile/nvidia/cupti.hpp"
#include "formats/profile/nvidia/nvprof_calls.hpp"
#include "formats/profile/nvidia/nvprof_metrics.hpp"
#include "formats/profile/recorded_numbers.hpp"
#include "formats/profile/work_names.hpp"
#include "model/profile/numbering.hpp"

namespace gputally::profile {
namespace {

std::string uuid_text(std::string_view bytes) {
  if (bytes.size() != 16) return "";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (at >= 4 && at <= 10 && at % 2 == 0) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(bytes[at]));
  }
  return text;
}

/// One process's database, in which any table may be absent.
class NvprofReader {
 public:
  NvprofReader(const ProfileDatabase& database, Timeline& timeline)
      : database_(database),
        timeline_(timeline),
        strings_(database.select("StringTable", {"_id_", "value"}), timeline.names),
        numbering_(timeline) {}

  void read() {
    timeline_.platform = Platform::kCuda;
    timeline_.origin_unix_ns = 0;
    read_devices();
    for (const char* table : {"CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL", "CUPTI_ACTIVITY_KIND_KERNEL",
                              "CUPTI_ACTIVITY_KIND_CDP_KERNEL"})
      read_kernels(table);
    read_nvprof_metrics(database_, timeline_);
    read_copies("CUPTI_ACTIVITY_KIND_MEMCPY");
    read_copies("CUPTI_ACTIVITY_KIND_MEMCPY2");
    read_memsets();
    read_calls("CUPTI_ACTIVITY_KIND_RUNTIME", runtime_call_name);
    read_calls("CUPTI_ACTIVITY_KIND_DRIVER", driver_call_name);
    read_markers();
    read_overhead();
    times_.report(timeline_);
    if (!timeline_.work.empty()) return;
    Complaints().report(timeline_, false);
    timeline_.failure->remedy +=
        " nvprof also leaves such a file when it may not read counters (ERR_NVGPUCTRPERM): give "
        "its log to find out.";
  }

 private:
  void read_devices() {
    TableRows rows = database_.select(
        "CUPTI_ACTIVITY_KIND_DEVICE",
        {"id", "name", "uuid", "computeCapabilityMajor", "computeCapabilityMinor",
         "numMultiprocessors", "globalMemorySize", "coreClockRate", "globalMemoryBandwidth"});
    while (rows.next()) {
      const std::uint32_t id = small_id(rows.whole(0));
      timeline_.device(id) = {.id = id,
                              .name = to_clean_utf8(strings_.text(rows.whole(1))),
                              .uuid = uuid_text(rows.bytes(2)),
                              .compute_major = rows.whole(3),
                              .compute_minor = rows.whole(4),
                              .multiprocessors = rows.whole(5),
                              .memory_bytes = rows.whole(6),
                              .clock_hz = rows.number(7) * 1e3,
                              .memory_bytes_per_s = rows.number(8) * 1e3};
    }
  }

  void read_kernels(std::string_view table) {
    std::map<std::optional<std::int64_t>, Symbol> names;
    TableRows rows =
        database_.select(table,
                         {"start", "end", "deviceId", "streamId", "correlationId", "name", "gridX",
                          "gridY", "gridZ", "blockX", "blockY", "blockZ", "registersPerThread",
                          "staticSharedMemory", "dynamicSharedMemory"},
                         2);
    while (rows.next()) {
      std::optional<GpuWork> work = work_in(rows, WorkKind::kKernel, times_);
      if (!work) continue;
      Symbol& name = names[rows.whole(5)];
      if (name == kNoSymbol) {
        const std::string_view mangled = strings_.text(rows.whole(5));
        name = timeline_.names.intern(mangled.empty() ? "[unnamed kernel]" : demangled(mangled));
      }
      work->name = name;
      work->shape = numbering_.shape(shape_in(rows, 6));
      timeline_.work.push_back(*work);
    }
  }

  void read_copies(std::string_view table) {
    TableRows rows =
        database_.select(table,
                         {"start", "end", "deviceId", "streamId", "correlationId", "bytes",
                          "copyKind", "srcKind", "dstKind", "runtimeCorrelationId"},
                         2);
    while (rows.next()) {
      std::optional<GpuWork> work = work_in(rows, WorkKind::kCopy, times_);
      if (!work) continue;
      const CopyKind& kind = copy_kind(rows.whole(6));
      work->name = timeline_.names.intern(fmt::format("[CUDA memcpy {}]", kind.short_name));
      work->bytes = as_byte_count(rows.whole(5));
      work->direction = kind.direction;
      work->source = cupti_memory_kind(rows.whole(7));
      work->destination = cupti_memory_kind(rows.whole(8));
      if (rows.whole(9) > 0) work->correlation = *rows.whole(9);
      timeline_.work.push_back(*work);
    }
  }

  void read_memsets() {
    TableRows rows = database_.select(
        "CUPTI_ACTIVITY_KIND_MEMSET",
        {"start", "end", "deviceId", "streamId", "correlationId", "bytes", "memoryKind"}, 2);
    while (rows.next()) {
      std::optional<GpuWork> work = work_in(rows, WorkKind::kMemset, times_);
      if (!work) continue;
      work->name = timeline_.names.intern("[CUDA memset]");
      work->bytes = as_byte_count(rows.whole(5));
      work->destination = cupti_memory_kind(rows.whole(6));
      timeline_.work.push_back(*work);
    }
  }

  void read_calls(std::string_view table, std::string (*name_of)(std::int64_t)) {
    std::map<std::int64_t, Symbol> names;
    TableRows rows = database_.select(
        table, {"start", "end", "cbid", "processId", "threadId", "correlationId"}, 2);
    while (rows.next()) {
      const std::int64_t callback_id = rows.whole(2).value_or(0);
      Symbol& name = names[callback_id];
      if (name == kNoSymbol) name = timeline_.names.intern(name_of(callback_id));
      // The thread is stored with a sign here, and without one in a marker.
      ApiCall call{.correlation = as_correlation(rows.whole(5)),
                   .name = name,
                   .thread = numbering_.thread(small_id(rows.whole(3)), small_id(rows.whole(4)))};
      if (times_.take(rows, call)) timeline_.calls.push_back(call);
    }
  }

  /// An object's id begins with the process and the thread.
  Index thread_of(std::string_view object_id) {
    std::array<std::uint32_t, 2> ids{};
    if (object_id.size() >= sizeof ids) std::memcpy(ids.data(), object_id.data(), sizeof ids);
    return numbering_.thread(ids[0], ids[1]);
  }

  /// A range is two rows with one id.
  void read_markers() {
    constexpr std::int64_t kInstant = 1;
    constexpr std::int64_t kEnd = 4;
    std::map<std::int64_t, Range> open;
    std::map<std::int64_t, std::pair<Nanoseconds, Index>> ends;
    Nanoseconds last_ns = 0;
    TableRows rows =
        database_.select("CUPTI_ACTIVITY_KIND_MARKER",
                         {"timestamp", "flags", "id", "objectId", "name", "domain"}, 1);
    while (rows.next()) {
      const auto text = [&](int column) {
        return rows.whole(column) > 0 ? strings_.symbol(rows.whole(column)) : kNoSymbol;
      };
      Range range{.name = text(4), .thread = thread_of(rows.bytes(3)), .domain = text(5)};
      if (!times_.take(rows.whole(0), rows.whole(0), range)) continue;
      last_ns = std::max(last_ns, range.start_ns);
      const std::int64_t flags = rows.whole(1).value_or(0);
      if ((flags & kInstant) != 0) {
        range.kind = RangeKind::kMark;
        timeline_.ranges.push_back(range);
      } else if ((flags & kEnd) != 0) {
        ends[rows.whole(2).value_or(0)] = {range.start_ns, range.thread};
      } else {
        open[rows.whole(2).value_or(0)] = range;
      }
    }
    for (const GpuWork& work : timeline_.work) last_ns = std::max(last_ns, work.end_ns);
    for (auto& [id, range] : open) {
      const auto end = ends.find(id);
      range.has_ended = end != ends.end();
      range.end_ns = range.has_ended ? end->second.first : last_ns;
      if (range.has_ended && end->second.second != range.thread) range.kind = RangeKind::kStartEnd;
      timeline_.ranges.push_back(range);
    }
  }

  void read_overhead() {
    TableRows rows = database_.select("CUPTI_ACTIVITY_KIND_OVERHEAD", {"start", "end", "objectId"});
    while (rows.next()) {
      HostSpan span{.name = timeline_.names.intern("nvprof"), .thread = thread_of(rows.bytes(2))};
      if (rows.whole(0) > 0 && times_.take(rows, span)) timeline_.overhead.push_back(span);
    }
  }

  const ProfileDatabase& database_;
  Timeline& timeline_;
  StringTable strings_;
  Numbering numbering_;
  RecordTimes times_{1};
};

bool recognises_nvprof_database(ProfileInput& input) {
  return input.is_sqlite() && is_nvprof_database(ProfileDatabase(input.plain_path()));
}

void read_nvprof_database(ProfileInput& input, Timeline& timeline) {
  const ProfileDatabase database(input.plain_path());
  NvprofReader(database, timeline).read();
}

}  // namespace

const ProfileFormat kNvprofDatabase{
    .name = "nvprof", .recognises = recognises_nvprof_database, .read = read_nvprof_database};

}  // namespace gputally::profile
