#include "analysis/cluster/telemetry/papers/survey.hpp"

#include <string_view>
#include <utility>
#include <vector>

#include "analysis/cluster/telemetry/papers/curve.hpp"

namespace gputally::papers {
namespace {

void add_to(Maybe<>& sum, Maybe<> part) {
  if (part) sum = sum.value_or(0) + *part;
}

Maybe<> usual_interval_s(const Telemetry& telemetry, bool of_nodes) {
  const auto interval_s = [&](const Device& device) {
    return device.is_node == of_nodes ? device.interval_s : Maybe<>{};
  };
  return scatter_over(telemetry.devices, interval_s).median;
}

}  // namespace

DeviceTotals totals_of(const Device& device) {
  DeviceTotals totals;
  if (!device.has_times || device.stretches.empty()) return totals;
  totals.begin_s = device.stretches.front().period.begin_s;
  totals.end_s = device.stretches.back().period.end_s;
  for (const Stretch& stretch : device.stretches) {
    totals.active_s += stretch.usage.active_s();
    totals.observed_s += stretch.usage.observed_s();
    totals.metered_s += static_cast<double>(stretch.usage.metered_ms) / 1000;
    add_to(totals.energy_j, stretch.usage.energy_j());
  }
  return totals;
}

Survey survey_of(const Telemetry& telemetry) {
  Survey survey{.gpus = {.interval_s = usual_interval_s(telemetry, false)},
                .servers = {.interval_s = usual_interval_s(telemetry, true)}};
  std::string_view last_node;
  for (const Device& device : telemetry.devices) {
    const DeviceTotals totals = totals_of(device);
    Fleet& fleet = device.is_node ? survey.servers : survey.gpus;
    ++fleet.devices;
    fleet.samples += device.samples;
    fleet.untimed += device.has_times ? 0 : 1;
    fleet.metered += totals.energy_j ? 1 : 0;
    add_to(fleet.energy_j, totals.energy_j);

    if (!device.node.empty() && std::exchange(last_node, device.node) != device.node)
      ++survey.nodes;
    if (device.is_dated) {
      survey.begin_s = least(survey.begin_s, totals.begin_s);
      survey.end_s = greatest(survey.end_s, totals.end_s);
    }
    for (std::size_t i = 0; i < kMetricCount; ++i) survey.metrics[i].merge(device.metrics[i]);
    if (!device.is_node && totals.observed_s == 0 &&
        totals_of(device, Metric::kGpuUtil).count == 0) {
      ++survey.silent_gpus;
      survey.silent_power.merge(totals_of(device, Metric::kPower));
    }
  }
  return survey;
}

Maybe<> quantile_of(const Telemetry& telemetry, const Survey& survey, Metric metric,
                    double fraction) {
  const Maybe<> quantile = telemetry.sketches[index_of(metric)].quantile(fraction);
  return quantile ? least(quantile, survey.of(metric).max()) : quantile;
}

}  // namespace gputally::papers
