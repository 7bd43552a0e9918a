#include "formats/jobs/reported/jobstats.hpp"

#include <array>
#include <cstdint>
#include <new>
#include <optional>
#include <set>
#include <string>

#include <zlib-ng.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "formats/jobs/reported/figures.hpp"
#include "formats/json/value.hpp"

namespace gputally {
namespace {

std::optional<std::string> from_base64(std::string_view text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  std::size_t bits = 0;
  int bit_count = 0;
  for (const char c : take_until(text, '=')) {
    const std::size_t digit = kDigits.find(c);
    if (digit == std::string_view::npos) return std::nullopt;
    bits = (bits << 6) | digit;
    bit_count += 6;
    if (bit_count < 8) continue;
    bit_count -= 8;
    bytes += static_cast<char>(bits >> bit_count);
  }
  return bytes;
}

std::optional<std::string> from_gzip(std::string_view packed) {
  constexpr int kGzipWithLargestWindow = 16 + 15;
  zng_stream stream{};
  if (zng_inflateInit2(&stream, kGzipWithLargestWindow) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
  stream.avail_in = static_cast<std::uint32_t>(packed.size());
  std::string text;
  int status = Z_OK;
  for (std::array<char, 4096> piece{}; status == Z_OK && text.size() < limits::kJobstatsBytes;) {
    stream.next_out = reinterpret_cast<std::uint8_t*>(piece.data());
    stream.avail_out = piece.size();
    status = zng_inflate(&stream, Z_NO_FLUSH);
    text.append(piece.data(), piece.size() - stream.avail_out);
  }
  zng_inflateEnd(&stream);
  return status == Z_STREAM_END ? std::optional(text) : std::nullopt;
}

/// `use` holds what is common to the node's GPUs. MIG slices have memory but no utilisation.
void add_node(JsonValue node, ReportedUse use, JobBatch& batch) {
  const JsonValue util = node["gpu_utilization"];
  const JsonValue used = node["gpu_used_memory"];
  const JsonValue total = node["gpu_total_memory"];
  std::set<std::string_view> gpus;
  for (const JsonValue figures : {util, used})
    figures.for_each_member([&](std::string_view gpu, JsonValue) { gpus.insert(gpu); });
  for (const std::string_view gpu : gpus) {
    use.gpu_index = gpu_index_of(gpu);
    use.util_mean_pct = possible(Metric::kGpuUtil, util[gpu].number());
    use.memory_used_max_mib = possible(Metric::kMemoryUsed, used[gpu].number() / kBytesInMib);
    use.memory_total_mib = possible(Metric::kMemoryTotal, total[gpu].number() / kBytesInMib);
    batch.reported_use.push_back(use);
  }
}

/// A node's `total_time` is its CPU time.
void add_host_figures(JsonValue nodes, HostRow& job) {
  Maybe<> cpu_s = 0.0;
  nodes.for_each_member([&](std::string_view /*name*/, JsonValue node) {
    cpu_s = cpu_s + node["total_time"].number();
    job.node_memory_mib = greatest(job.node_memory_mib, node["used_memory"].number() / kBytesInMib);
  });
  job.cpu_s = greatest(job.cpu_s, cpu_s);
}

}  // namespace

void add_jobstats(std::string_view summary, JobBatch& batch) {
  const Job& job = batch.jobs.back();
  const std::string_view payload = summary.substr(summary.find(':') + 1);
  // Jobstats writes these for a job that was too short to sample, or of which it found nothing.
  if (!job.started || job.gpus == 0.0 || payload == "Short" || payload == "None") return;

  thread_local JsonParser parser;
  const auto packed = from_base64(payload);
  const auto text = packed ? from_gzip(*packed) : std::nullopt;
  const JsonValue figures = text ? parser.parse(*text).value_or(JsonValue()) : JsonValue();
  if (!figures["nodes"].is_object()) {
    batch.note(Oddity::kUnreadableJobstats, batch.ids[job.id]);
    return;
  }
  if (!batch.host_rows.empty()) add_host_figures(figures["nodes"], batch.host_rows.back());
  ReportedUse use{.job_id = batch.symbols.intern(batch.ids[job.id]),
                  .start_s = job.start_s,
                  .source = ReportedUse::Source::kJobstats,
                  .seconds = possible_seconds(figures["total_time"].number())};
  figures["nodes"].for_each_member([&](std::string_view name, JsonValue node) {
    use.node = batch.symbols.intern(name);
    add_node(node, use, batch);
  });
}

}  // namespace gputally
