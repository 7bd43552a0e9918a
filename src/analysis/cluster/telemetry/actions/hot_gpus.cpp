#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "analysis/cluster/telemetry/actions/device_action.hpp"
#include "base/median.hpp"

namespace gputally::actions {
namespace {

/// A peak this far over the threshold is too hot whatever the peers do.
constexpr double kFarOverC = 5;
constexpr double kOverPeersC = 10;
/// A GPU that never worked this hard says nothing about how hot its model runs.
constexpr double kLoadedPct = 50;
constexpr std::size_t kLeastPeers = 3;

const Totals& temperature_of(const Device& device) {
  return device.metrics.at(index_of(Metric::kGpuTemperature));
}

/// The median peak of each model that has enough loaded GPUs.
std::map<std::string_view, Maybe<>> usual_peaks_c(const Telemetry& telemetry) {
  std::map<std::string_view, std::vector<double>> peaks;
  for (const Device& device : telemetry.devices) {
    const Maybe<> peak_c = temperature_of(device).max();
    const bool was_unloaded = device.metrics.at(index_of(Metric::kGpuUtil)).max() < kLoadedPct;
    if (peak_c && !was_unloaded) peaks[device.model].push_back(*peak_c);
  }
  std::map<std::string_view, Maybe<>> medians;
  for (auto& [model, values] : peaks) {
    if (values.size() >= kLeastPeers) medians[model] = median(std::move(values));
  }
  return medians;
}

bool is_hot(const Totals& temperature, Maybe<> usual_peak_c, double limit_c) {
  const Maybe<> peak_c = temperature.max();
  return temperature.mean() >= limit_c || peak_c >= limit_c + kFarOverC ||
         (peak_c >= limit_c && peak_c >= usual_peak_c + kOverPeersC);
}

std::string symptom_of(const Totals& temperature, Maybe<> usual_peak_c) {
  return fmt::format(
      "reached {:.0f} °C, with a mean of {:.0f} °C{}", *temperature.max(), *temperature.mean(),
      usual_peak_c ? fmt::format(", where its peers peak at {:.0f} °C", *usual_peak_c) : "");
}

}  // namespace

std::optional<Finding> find_hot_gpus(const ClusterContext& context, const Join& join,
                                     const Exemptions& /*exemptions*/) {
  Drain drain{
      .finding = {.id = "hot-gpus",
                  .assumption = "A hot GPU lowers its clock, and every GPU of a job waits for the "
                                "slowest. That loss is not modelled, so no GPU-hours count.",
                  .next_step = "Check the first GPU for thermal slowdown. Take its node out of "
                               "service to look at the fans, the heat sink and the inlet air."},
      .reason = "ran hot",
      .check = "nvidia-smi --query --display=TEMPERATURE,PERFORMANCE"};
  auto usual_peaks = usual_peaks_c(*context.telemetry);
  for (const Device& device : context.telemetry->devices) {
    const Maybe<> usual_peak_c = usual_peaks[device.model];
    if (!is_hot(temperature_of(device), usual_peak_c, context.site.thresholds.hot_gpu_c)) continue;
    drain.suspects.push_back(
        {.device = &device, .symptom = symptom_of(temperature_of(device), usual_peak_c)});
  }
  std::ranges::stable_sort(drain.suspects, std::greater{}, [](const Suspect& suspect) {
    return temperature_of(*suspect.device).highest;
  });
  return drain_finding(context, join, std::move(drain));
}

}  // namespace gputally::actions
