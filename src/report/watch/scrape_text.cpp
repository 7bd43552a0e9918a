#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "report/watch/outputs.hpp"

namespace gputally::watch {
namespace {

using enum Metric;

struct Gauge {
  Metric metric;
  /// In Prometheus's base units. The catalogue of metrics knows each, so that reports read them.
  std::string_view name;
  double factor;
  double divisor = 1;
};

// NOLINTBEGIN(modernize-use-designated-initializers): a table reads better without them
constexpr auto kGauges = std::to_array<Gauge>({
    {kPower, "gpu_power_watts", 1},
    {kPowerLimit, "gpu_power_limit_watts", 1},
    {kGpuMemoryPower, "gpu_memory_power_watts", 1},
    {kGpuUtil, "gpu_utilization_ratio", 1, 100},
    {kMemoryUtil, "gpu_memory_utilization_ratio", 1, 100},
    {kMemoryUsed, "gpu_memory_used_bytes", kBytesInMib},
    {kMemoryTotal, "gpu_memory_size_bytes", kBytesInMib},
    {kGpuTemperature, "gpu_temperature_celsius", 1},
    {kMemoryTemperature, "gpu_memory_temperature_celsius", 1},
    {kSmClock, "gpu_sm_clock_hertz", 1e6},
    {kMemoryClock, "gpu_memory_clock_hertz", 1e6},
    {kEngineActive, "gpu_engine_active_ratio", 1, 100},
    {kSmActive, "gpu_sm_active_ratio", 1, 100},
    {kSmOccupancy, "gpu_sm_occupancy_ratio", 1, 100},
    {kTensorActive, "gpu_tensor_active_ratio", 1, 100},
    {kDramActive, "gpu_dram_active_ratio", 1, 100},
});
// NOLINTEND(modernize-use-designated-initializers)
static_assert(kGauges.size() == kGpuMetrics.size());

std::string escaped(std::string_view value) {
  std::string text;
  for (const char c : to_clean_utf8(value)) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text;
}

Labels labels_of(const DeviceFrame& device) {
  const std::string index = std::to_string(device.info.index);
  if (!device.is_gpu()) return {{"index", index}, {"sensor", device.info.uuid}};
  return {{"gpu", index}, {"uuid", device.info.uuid}, {"gpu_model", device.info.name}};
}

/// Writes one family of series after another. A missing value has no series, and a family without
/// series is left out.
class Exposition {
 public:
  explicit Exposition(const Frame& frame) : frame_(frame) {}

  /// A name that ends in `_total` is a counter's.
  void begin(std::string_view name, std::string_view help) {
    name_ = fmt::format("gputally_{}", name);
    heading_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                           is_counter() ? "counter" : "gauge");
  }

  void add(Maybe<> value, Labels labels = {}) {
    if (!value || (frame_.is_last && !is_counter())) return;
    labels.emplace("hostname", frame_.node);
    labels.insert(frame_.labels.begin(), frame_.labels.end());
    text_ += std::exchange(heading_, {}) + name_;
    char separator = '{';
    for (const auto& [name, text] : labels)
      text_ += fmt::format("{}{}=\"{}\"", std::exchange(separator, ','), name, escaped(text));
    text_ += fmt::format("}} {}\n", *value);
  }

  template <typename Figure>
  void add_each(DeviceKind kind, const Figure& figure) {
    for (const DeviceFrame& device : frame_.devices) {
      if (device.info.kind == kind) add(figure(device), labels_of(device));
    }
  }

  [[nodiscard]] std::string take() && { return std::move(text_); }

 private:
  [[nodiscard]] bool is_counter() const { return name_.ends_with("_total"); }

  const Frame& frame_;
  std::string name_;
  std::string heading_;
  std::string text_;
};

/// A counter that stood still for want of readings would have a rate of 0 W.
Maybe<> counted_j(const DeviceFrame& device) {
  return device.is_counting ? device.observed_j : Maybe<>{};
}

void add_energy(Exposition& out, DeviceKind kind, std::string_view name) {
  out.begin(fmt::format("{}_energy_joules_total", name),
            "Drawn by the whole device since gputally started, while it could be read.");
  out.add_each(kind, [](const DeviceFrame& each) { return counted_j(each) / each.info.share; });
  out.begin(fmt::format("{}_unobserved_seconds_total", name),
            "The time for which the energy counter lacks what the device drew.");
  out.add_each(kind, [](const DeviceFrame& each) { return each.unobserved_s; });
}

void add_gpus(Exposition& out, const Frame& frame) {
  for (const Gauge& gauge : kGauges) {
    const MetricInfo& info = info_of(gauge.metric);
    out.begin(gauge.name, fmt::format("{}.", info.label));
    out.add_each(DeviceKind::kGpu, [&](const DeviceFrame& gpu) {
      return gpu[gauge.metric] * gauge.factor / gauge.divisor;
    });
  }
  add_energy(out, DeviceKind::kGpu, "gpu");
  out.begin("gpu_share_ratio", "The part of the GPU that the job holds.");
  out.add_each(DeviceKind::kGpu, [](const DeviceFrame& gpu) { return gpu.info.share; });

  out.begin("gpu_throttled", "1 while the clocks are held down for this reason.");
  for (const DeviceFrame& gpu : frame.devices) {
    if (!gpu.throttled_by) continue;
    Labels labels = labels_of(gpu);
    for (const std::string_view reason : kThrottleReasons) {
      labels["reason"] = reason;
      out.add(static_cast<double>(std::ranges::count(*gpu.throttled_by, reason)), labels);
    }
  }
}

void add_job(Exposition& out, const Frame& frame) {
  std::string basis = "measured";
  for (const DeviceFrame& device : frame.devices) {
    if (device.is_gpu() && device.basis != "measured") basis = device.basis;
  }
  out.begin("job_gpu_energy_joules_total", "The job's share of what its GPUs have drawn.");
  out.add(frame.sum(DeviceKind::kGpu, counted_j), {{"basis", basis}});
  out.begin("job_gpu_idle_power_watts", "The job's share of what its GPUs draw without work.");
  out.add(frame.gpu_idle_power_w());
  out.begin("job_work_total", "The tokens or other work that the server has counted.");
  if (frame.work) out.add(frame.work->counted, {{"unit", frame.work->unit}});
}

}  // namespace

std::string scrape_text(const Frame& frame) {
  Exposition out(frame);
  add_gpus(out, frame);
  for (const auto& [kind, name] : {std::pair(DeviceKind::kCpu, "cpu"),
                                   {DeviceKind::kDram, "dram"},
                                   {DeviceKind::kBoard, "board"}}) {
    out.begin(fmt::format("{}_power_watts", name), "Drawn by the whole device.");
    out.add_each(kind, [](const DeviceFrame& each) { return each[kPower]; });
    add_energy(out, kind, name);
  }
  add_job(out, frame);

  out.begin("warning", "1 for each kind of warning that `gputally watch` has.");
  std::set<std::string> ids;
  for (const Warning& warning : frame.warnings) ids.insert(warning.id);
  for (const std::string& id : ids) out.add(1, {{"id", id}});
  return std::move(out).take();
}

bool is_own_label(std::string_view name) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"hostname", "gpu", "uuid", "gpu_model", "index", "sensor", "reason", "basis", "unit", "id"});
  return std::ranges::count(kNames, name) > 0;
}

}  // namespace gputally::watch
