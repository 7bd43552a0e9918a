#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <gputally/meter.hpp>

#include "base/text.hpp"
#include "meter/process_locks.hpp"
#include "meter/sampler.hpp"
#include "meter/window_state.hpp"

namespace gputally {
namespace {

using meter::process_locks;

Metric metric_with_key(std::string_view key) {
  const auto metrics = all_metrics();
  const auto found = std::ranges::find(metrics, key, &MetricInfo::key);
  if (found != metrics.end()) return found->metric;
  throw Error(fmt::format("there is no metric '{}'", excerpt(key)),
              "Use a key such as power_w, gpu_util_pct, memory_used_mib or gpu_temperature_c.");
}

void check_device(const Meter& meter, std::size_t device) {
  if (device < meter.devices().size()) return;
  throw Error(
      fmt::format("there is no device {}: the meter has {}", device, meter.devices().size()),
      "Give a place in the meter's list of devices.");
}

std::shared_ptr<meter::MeterState> state_of(std::shared_ptr<meter::Sampler> sampler,
                                            MeterOptions& options) {
  if (const double idle_w = options.idle_power_w.value_or(0); !std::isfinite(idle_w) || idle_w < 0)
    throw Error(fmt::format("{} W is no idle power", idle_w), "Give a number of 0 or more.");
  return std::make_shared<meter::MeterState>(
      meter::MeterState{.sampler = std::move(sampler), .options = std::move(options)});
}

}  // namespace

Meter::Meter(MeterOptions options) : state_(state_of(meter::Sampler::shared(options), options)) {}

Meter::Meter(std::shared_ptr<meter::Sampler> sampler, MeterOptions options)
    : state_(state_of(std::move(sampler), options)) {}

Meter::~Meter() {
  // An open window holds its meter, so these would hold each other for ever.
  std::map<std::string, Window> named;
  const std::scoped_lock lock(process_locks().state);
  named.swap(state_->named);
}

const std::vector<DeviceInfo>& Meter::devices() const { return sampler().devices(); }

std::vector<Warning> Meter::warnings() const { return sampler().warnings(); }

meter::Sampler& Meter::sampler() const { return *state_->sampler; }

Window Meter::start(std::string name) const {
  return Window(std::make_shared<meter::WindowState>(std::move(name), state_));
}

Window Meter::begin(const std::string& name) const {
  if (!find(name)) {
    Window window = start(name);
    std::optional<Window> ended;
    const std::scoped_lock lock(process_locks().state);
    const auto [place, is_new] = state_->named.try_emplace(name, window);
    if (!is_new && !place->second.state_->meter) ended = std::exchange(place->second, window);
    if (is_new || ended) return window;
  }
  throw Error(fmt::format("the window '{}' is already open", excerpt(name)),
              "End it first, or give this one another name.");
}

Window Meter::end(const std::string& name) const {
  const auto node = [&] {
    const std::scoped_lock lock(process_locks().state);
    return state_->named.extract(name);
  }();
  if (node.empty() || !node.mapped().is_open())
    throw Error(fmt::format("no window '{}' is open", excerpt(name)), "Begin it first.");
  node.mapped().end();
  return node.mapped();
}

std::optional<Window> Meter::find(const std::string& name) const {
  const std::scoped_lock lock(process_locks().state);
  const auto found = state_->named.find(name);
  if (found == state_->named.end() || !found->second.state_->meter) return std::nullopt;
  return found->second;
}

std::vector<TimelinePoint> Meter::timeline(std::size_t device, std::string_view metric) const {
  check_device(*this, device);
  return sampler().timeline(device, metric_with_key(metric));
}

std::vector<TimelinePoint> Meter::energy_timeline(std::size_t device) const {
  check_device(*this, device);
  auto points = sampler().energy_timeline(device);
  for (TimelinePoint& point : points) point.value *= devices()[device].share;
  return points;
}

std::optional<double> Meter::latest(std::size_t device, std::string_view metric) const {
  check_device(*this, device);
  return sampler().latest(device)[metric_with_key(metric)].to_optional();
}

}  // namespace gputally
