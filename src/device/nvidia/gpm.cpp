#include "device/nvidia/gpm.hpp"

#include <algorithm>
#include <utility>

#include "base/system.hpp"

namespace gputally::device::nvidia {
namespace {

/// NVML wants its samples more than 0.1 s apart.
constexpr double kLeastStepS = 0.2;

constexpr std::array kMetrics{Metric::kEngineActive, Metric::kSmActive, Metric::kSmOccupancy,
                              Metric::kTensorActive, Metric::kDramActive};
constexpr std::array<nvmlGpmMetricId_t, kMetrics.size()> kIds{
    NVML_GPM_METRIC_GRAPHICS_UTIL, NVML_GPM_METRIC_SM_UTIL, NVML_GPM_METRIC_SM_OCCUPANCY,
    NVML_GPM_METRIC_ANY_TENSOR_UTIL, NVML_GPM_METRIC_DRAM_BW_UTIL};

}  // namespace

Gpm::~Gpm() {
  for (nvmlGpmSample_t sample : samples_) {
    if (sample != nullptr) nvml_->gpm_free(sample);
  }
}

Reading Gpm::read(Metric metric) {
  const auto* found = std::ranges::find(kMetrics, metric);
  if (found == kMetrics.end()) return Reading::failed(Fault::kUnsupported);
  if (monotonic_s() >= due_s_) {
    readings_.fill({});
    nvmlReturn_t status = take_sample();
    const bool can_compare = std::exchange(has_earlier_, status == NVML_SUCCESS) && has_earlier_;
    if (can_compare) status = compare_samples();
    if (status != NVML_SUCCESS) readings_.fill(Reading::failed(fault_of(status)));
    std::swap(samples_[0], samples_[1]);
    due_s_ = monotonic_s() + kLeastStepS;
  }
  return readings_[found - kMetrics.begin()];
}

nvmlReturn_t Gpm::take_sample() {
  nvmlGpmSample_t& sample = samples_[1];
  if (sample == nullptr) {
    nvmlGpmSupport_t support{.version = NVML_GPM_SUPPORT_VERSION};
    if (nvml_->gpm_support(gpu_, &support) == NVML_SUCCESS && support.isSupportedDevice == 0)
      return NVML_ERROR_NOT_SUPPORTED;
    if (const nvmlReturn_t status = nvml_->gpm_allocate(&sample); status != NVML_SUCCESS)
      return status;
  }
  return gpu_instance_ ? nvml_->gpm_slice_sample(gpu_, *gpu_instance_, sample)
                       : nvml_->gpm_sample(gpu_, sample);
}

nvmlReturn_t Gpm::compare_samples() {
  nvmlGpmMetricsGet_t request{.version = NVML_GPM_METRICS_GET_VERSION,
                              .numMetrics = kIds.size(),
                              .sample1 = samples_[0],
                              .sample2 = samples_[1]};
  for (std::size_t i = 0; i < kIds.size(); ++i) request.metrics[i].metricId = kIds[i];
  const nvmlReturn_t status = nvml_->gpm_metrics(&request);
  for (std::size_t i = 0; i < kIds.size(); ++i) {
    const nvmlGpmMetric_t& answer = request.metrics[i];
    readings_[i] = answer.nvmlReturn == NVML_SUCCESS ? Reading{.value = answer.value}
                                                     : Reading::failed(fault_of(answer.nvmlReturn));
  }
  return status;
}

}  // namespace gputally::device::nvidia
