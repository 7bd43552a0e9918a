#include <utility>

#include <fmt/format.h>

#include "base/system.hpp"
#include "base/text.hpp"
#include "service/daemon/endpoints.hpp"

namespace gputally::service::daemon {
namespace {

struct Family {
  /// One that ends in `_total` is a counter's.
  std::string_view name;
  std::string_view help;
};

// NOLINTBEGIN(modernize-use-designated-initializers): a table reads better without them
// The devices' have the names and labels of `gputally watch`, so that reports read either.
constexpr Family kGpuWatts{"gputally_gpu_power_watts", "Drawn by the whole GPU."};
constexpr Family kGpuJoules{"gputally_gpu_energy_joules_total", "The driver's counter."};
constexpr Family kGpuLimit{"gputally_gpu_power_limit_watts", "The limit that is enforced."};
constexpr Family kGpuCelsius{"gputally_gpu_temperature_celsius", "The GPU's temperature."};
constexpr Family kGpuBusy{"gputally_gpu_utilization_ratio", "The time in which a kernel ran."};
constexpr Family kGpuHertz{"gputally_gpu_sm_clock_hertz", "The core's clock."};
constexpr Family kCpuWatts{"gputally_cpu_power_watts", "Drawn by the package."};
constexpr Family kCpuJoules{"gputally_cpu_energy_joules_total", "RAPL's counter, unwrapped."};
constexpr Family kDramWatts{"gputally_dram_power_watts", "Drawn by the package's memory."};
constexpr Family kDramJoules{"gputally_dram_energy_joules_total", "RAPL's counter, unwrapped."};
constexpr Family kHung{"gputallyd_devices_not_answering", "Those left out of this scrape."};
constexpr Family kUnrestored{"gputallyd_gpus_unrestored", "Those with an ended lease's setting."};
constexpr Family kLeases{"gputallyd_leases", "Those that have not ended."};
constexpr Family kChanges{"gputallyd_changes_total", "Changes made for callers."};
constexpr Family kRefusals{"gputallyd_refusals_total", "Callers without a right, or turned away."};
constexpr Family kConnections{"gputallyd_connections", "Open now, streams among them."};
constexpr Family kStreams{"gputallyd_streams", "Open now."};
// NOLINTEND(modernize-use-designated-initializers)

struct Series {
  Family family;
  std::string labels;
  Maybe<> value;
};
using Scrape = std::vector<Series>;

/// Without control characters, Prometheus quotes as JSON does.
std::string label(std::string_view name, std::string_view value) {
  return fmt::format("{}={}", name, Json(excerpt(value, 200)).text());
}

Scrape series_of(GpuReader& gpu) {
  const std::string labels =
      fmt::format(R"(gpu="{}",{},{},)", gpu.id(), label("gpu_model", gpu.info().name),
                  label("uuid", gpu.info().uuid));
  Scrape scrape;
  const auto add = [&](const Family& family, Maybe<> value) {
    scrape.push_back({.family = family, .labels = labels, .value = value});
  };
  add(kGpuWatts, gpu.read(Metric::kPower).value);
  add(kGpuJoules, gpu.read_energy_j().value);
  add(kGpuLimit, gpu.read(Metric::kPowerLimit).value);
  add(kGpuCelsius, gpu.read(Metric::kGpuTemperature).value);
  add(kGpuBusy, gpu.read(Metric::kGpuUtil).value / 100.0);
  add(kGpuHertz, gpu.read(Metric::kSmClock).value * 1e6);
  return scrape;
}

Scrape series_of(CpuReader& cpu) {
  Scrape scrape;
  const auto add = [&](CpuReader::Zone& zone, const Family& power, const Family& energy) {
    const std::string labels =
        fmt::format(R"(index="{}",{},)", cpu.id(), label("sensor", zone.info().uuid));
    scrape.push_back({.family = power, .labels = labels, .value = zone.power_w().value});
    scrape.push_back({.family = energy, .labels = labels, .value = zone.read_energy_j().value});
  };
  add(cpu.package(), kCpuWatts, kCpuJoules);
  if (cpu.has_dram()) add(*cpu.dram(), kDramWatts, kDramJoules);
  return scrape;
}

template <std::integral Number>
Series count_of(const Family& family, Number count) {
  return {.family = family, .value = static_cast<double>(count)};
}

Scrape own_series(const Parts& parts) {
  const HttpServer::Load load = parts.load();
  Scrape scrape{count_of(kConnections, load.connections), count_of(kStreams, load.streams),
                count_of(kRefusals, parts.audit.refusals())};
  if (parts.steward == nullptr) return scrape;
  std::int64_t changes = 0;
  for (const auto& [id, keeper] : parts.steward->keepers()) changes += keeper->changes();
  scrape.insert(scrape.end(),
                {count_of(kChanges, changes), count_of(kLeases, parts.steward->leases().size()),
                 count_of(kUnrestored, parts.steward->unsettled_gpus().size())});
  return scrape;
}

/// A missing value has no series.
Response exposition(const Scrape& scrape) {
  const std::string host = label("hostname", host_name());
  std::map<std::string_view, std::string> families;
  for (const auto& [family, labels, value] : scrape) {
    if (!value) continue;
    std::string& text = families[family.name];
    if (text.empty()) {
      text = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family.name, family.help,
                         family.name.ends_with("_total") ? "counter" : "gauge");
    }
    text += fmt::format("{}{{{}{}}} {}\n", family.name, labels, host, *value);
  }
  Response response{.content_type = std::string(kScrapeType)};
  for (const auto& [name, text] : families) response.body += text;
  return response;
}

void answer_scrape(const Parts& parts, const Call& call) {
  std::map<int, std::pair<Worker*, std::function<Scrape()>>> sources;
  const auto add_sources = [&](std::string_view group, const auto& readers) {
    const auto& claims = call.caller.claims;
    if (!parts.options.enables(group) || (claims && !claims->allows(group))) return;
    for (const auto& [id, reader] : readers) {
      sources.try_emplace(static_cast<int>(sources.size()), &reader->worker(),
                          [&each = *reader] { return series_of(each); });
    }
  };
  add_sources(kGpuRead, parts.machine.gpus);
  add_sources(kCpuRead, parts.machine.cpus);

  const auto finish = [own = own_series(parts),
                       reply = call.reply](const Gathering<Scrape>::Results& results) {
    Scrape scrape = own;
    scrape.push_back(count_of(kHung, results.failures.size()));
    for (const auto& [source, series] : results.values)
      scrape.insert(scrape.end(), series.begin(), series.end());
    reply.send(exposition(scrape));
  };
  const Gathering<Scrape> gathering(ids_of(sources), finish);
  for (const auto& [id, source] : sources)
    submit_read(*source.first, gathering.task(id, source.second), call.reply);
}

}  // namespace

Endpoint metrics_endpoint(const Parts& parts) {
  return {.method = "GET", .path = "/metrics", .handle = [&parts](const Call& call) {
            answer_scrape(parts, call);
          }};
}

}  // namespace gputally::service::daemon
