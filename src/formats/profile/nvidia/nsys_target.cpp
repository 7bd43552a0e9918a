#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "formats/profile/nvidia/nsys_export.hpp"
#include "formats/profile/recorded_numbers.hpp"

namespace gputally::profile {
namespace {

/// A process, and CUDA's number for one of its GPUs.
using CudaDevice = std::pair<std::uint32_t, std::uint32_t>;

struct TargetGpu {
  /// With the profiler's own number, which is the same for every process.
  Device device;
  std::optional<std::int64_t> cuda_number;
};

std::optional<int> as_int(std::optional<std::int64_t> number) {
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

std::vector<TargetGpu> read_target_gpus(const ProfileDatabase& database) {
  std::vector<TargetGpu> gpus;
  const bool is_early = !database.has_table("TARGET_INFO_GPU");
  TableRows rows = database.select(
      is_early ? "TARGET_INFO_CUDA_GPU" : "TARGET_INFO_GPU",
      {"id|deviceId", "cuDevice|deviceId", "name", "uuid", "computeMajor|computeCapabilityMajor",
       "computeMinor|computeCapabilityMinor", "smCount|numMultiprocessors", "totalMemory",
       "clockRate", "memoryBandwidth"});
  while (rows.next()) {
    gpus.push_back({.device = {.id = small_id(rows.whole(0)),
                               .name = to_clean_utf8(rows.bytes(2)),
                               .uuid = is_early ? "" : to_clean_utf8(rows.bytes(3)),
                               .compute_major = as_int(rows.whole(4)),
                               .compute_minor = as_int(rows.whole(5)),
                               .multiprocessors = as_int(rows.whole(6)),
                               .memory_bytes = rows.whole(7),
                               .clock_hz = rows.number(8),
                               .memory_bytes_per_s = rows.number(9)},
                    .cuda_number = rows.whole(1)});
  }
  return gpus;
}

/// The profiler's number for each GPU that did work; empty unless the export tells them all.
std::map<CudaDevice, std::uint32_t> read_gpu_numbers(const NsysReading& reading,
                                                     const std::set<CudaDevice>& used) {
  std::map<CudaDevice, std::uint32_t> numbers;
  TableRows rows = reading.database.select("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"});
  while (rows.next()) {
    const CudaDevice seen{small_id(rows.whole(0)), small_id(rows.whole(1))};
    if (used.contains(seen) && rows.whole(2)) numbers[seen] = small_id(rows.whole(2));
  }
  if (numbers.size() < used.size()) numbers.clear();
  return numbers;
}

/// As happens when each process has a CUDA_VISIBLE_DEVICES of its own.
bool processes_disagree(const std::map<CudaDevice, std::uint32_t>& numbers) {
  std::map<std::uint32_t, std::uint32_t> gpu_of;
  std::map<std::uint32_t, std::uint32_t> cuda_number_of;
  return std::ranges::any_of(numbers, [&](const auto& entry) {
    const auto& [seen, gpu] = entry;
    return gpu_of.try_emplace(seen.second, gpu).first->second != gpu ||
           cuda_number_of.try_emplace(gpu, seen.second).first->second != seen.second;
  });
}

void renumber_gpus(Timeline& timeline, const std::map<CudaDevice, std::uint32_t>& numbers) {
  for (GpuWork& work : timeline.work) work.device = numbers.at({work.process, work.device});
  for (Sync& sync : timeline.syncs) {
    if (const auto known = numbers.find({sync.process, sync.device}); known != numbers.end())
      sync.device = known->second;
  }
  timeline.notices.push_back({.id = "gpus-renumbered",
                              .text = "The processes numbered their GPUs differently, so devices "
                                      "have the profiler's numbers here, and not CUDA's."});
}

void read_nsys_devices(NsysReading& reading) {
  Timeline& timeline = reading.timeline;
  std::set<CudaDevice> used;
  for (const GpuWork& work : timeline.work) used.insert({work.process, work.device});
  const auto numbers = read_gpu_numbers(reading, used);
  const bool is_renumbered = processes_disagree(numbers);
  if (is_renumbered) renumber_gpus(timeline, numbers);

  const std::vector<TargetGpu> gpus = read_target_gpus(reading.database);
  for (const CudaDevice& seen : used) {
    const auto is_it = [&](const TargetGpu& gpu) {
      if (!numbers.empty()) return gpu.device.id == numbers.at(seen);
      return gpus.size() == 1 || gpu.cuda_number.value_or(gpu.device.id) == seen.second;
    };
    const auto gpu = std::ranges::find_if(gpus, is_it);
    if (gpu == gpus.end()) continue;
    const std::uint32_t id = is_renumbered ? gpu->device.id : seen.second;
    Device& device = timeline.device(id);
    device = gpu->device;
    device.id = id;
    // The program may have chosen among the GPUs itself, and a wrong UUID is worse than none.
    if (numbers.empty() && gpus.size() > 1) device.uuid.clear();
  }
}

void read_nsys_thread_names(NsysReading& reading) {
  std::map<std::pair<std::uint32_t, std::int64_t>, Thread*> threads;
  for (Thread& thread : reading.timeline.threads) threads[{thread.process, thread.id}] = &thread;
  TableRows rows = reading.database.select("ThreadNames", {"globalTid", "nameId"});
  while (rows.next()) {
    const auto thread = threads.find(
        {NsysReading::process_of(rows.whole(0)), rows.whole(0).value_or(0) & 0xFFFFFF});
    if (thread != threads.end())
      thread->second->name = to_clean_utf8(reading.strings.text(rows.whole(1)));
  }
}

void read_nsys_clock_and_host(NsysReading& reading) {
  const ProfileDatabase& database = reading.database;
  TableRows start = database.select("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"});
  if (start.next() && start.whole(0) > 0 && start.whole(0) < Nanoseconds{1} << 62)
    reading.timeline.origin_unix_ns = start.whole(0);

  for (const char* table : {"META_DATA_EXPORT", "EXPORT_META_DATA"}) {
    for (TableRows rows = database.select(table, {"name", "value"}); rows.next();) {
      // `nsys export --ts-normalize` has added the origin to every time.
      if (rows.bytes(0) == "EXPORT_PARAM_TIME_NORMALIZE" && rows.bytes(1) == "true")
        reading.timeline.origin_unix_ns = 0;
    }
  }
  for (TableRows rows = database.select("TARGET_INFO_SYSTEM_ENV", {"name", "value"});
       rows.next();) {
    if (rows.bytes(0) == "Hostname" && rows.bytes(1) != "REDACTED")
      reading.timeline.host = to_clean_utf8(rows.bytes(1));
  }
}

void read_nsys_gpu_metrics(NsysReading& reading) {
  std::map<std::pair<std::int64_t, std::int64_t>, SampledCounter> counters;
  TableRows rows =
      reading.database.select("TARGET_INFO_GPU_METRICS", {"typeId", "metricId", "metricName"});
  while (rows.next()) {
    const std::int64_t type = rows.whole(0).value_or(0);
    counters[{type, rows.whole(1).value_or(0)}] = {.gpu = type & 0xFF,
                                                   .name = to_clean_utf8(rows.bytes(2))};
  }
  TableRows samples = reading.database.select("GPU_METRICS", {"typeId", "metricId", "value"});
  while (samples.next()) {
    const auto known = counters.find({samples.whole(0).value_or(0), samples.whole(1).value_or(0)});
    const Maybe<> value = samples.number(2);
    if (known == counters.end() || !value) continue;
    SampledCounter& counter = known->second;
    counter.max = counter.samples == 0 ? *value : std::max(counter.max, *value);
    counter.mean += (*value - counter.mean) / static_cast<double>(++counter.samples);
  }
  for (const auto& [key, counter] : counters) {
    if (counter.samples > 0) reading.timeline.counters.sampled.push_back(counter);
  }
}

}  // namespace

void read_nsys_target(NsysReading& reading) {
  read_nsys_devices(reading);
  read_nsys_thread_names(reading);
  read_nsys_clock_and_host(reading);
  read_nsys_gpu_metrics(reading);
}

}  // namespace gputally::profile
