#include "device/nvidia/power.hpp"

#include <algorithm>
#include <utility>

namespace gputally::device::nvidia {
namespace {

Maybe<> number_in(const nvmlFieldValue_t& field) {
  switch (field.valueType) {
    case NVML_VALUE_TYPE_DOUBLE:
      return field.value.dVal;
    case NVML_VALUE_TYPE_UNSIGNED_INT:
      return field.value.uiVal;
    case NVML_VALUE_TYPE_UNSIGNED_LONG:
      return static_cast<double>(field.value.ulVal);
    case NVML_VALUE_TYPE_UNSIGNED_LONG_LONG:
      return static_cast<double>(field.value.ullVal);
    case NVML_VALUE_TYPE_SIGNED_LONG_LONG:
      return static_cast<double>(field.value.sllVal);
    case NVML_VALUE_TYPE_SIGNED_INT:
      return field.value.siVal;
    case NVML_VALUE_TYPE_UNSIGNED_SHORT:
      return field.value.usVal;
    default:
      return {};
  }
}

/// `nvmlDeviceGetPowerUsage` is averaged on every GPU after the A100's chip, which is 8.0.
PowerSource power_usage_of(const Nvml& nvml, nvmlDevice_t gpu) {
  int major = 0;
  int minor = 0;
  const bool is_known = nvml.compute_capability(gpu, &major, &minor) == NVML_SUCCESS;
  return {.is_averaged = is_known && std::pair(major, minor) > std::pair(8, 0)};
}

PowerSource instant_field(unsigned scope) {
  return {.field = NVML_FI_DEV_POWER_INSTANT, .scope = scope};
}

PowerSource average_field(unsigned scope) {
  return {.field = NVML_FI_DEV_POWER_AVERAGE, .scope = scope, .is_averaged = true};
}

}  // namespace

Reading read_field(const Nvml& nvml, nvmlDevice_t gpu, unsigned field, unsigned scope) {
  nvmlFieldValue_t request{.fieldId = field, .scopeId = scope};
  nvmlReturn_t status = nvml.field_values(gpu, 1, &request);
  if (status == NVML_SUCCESS) status = request.nvmlReturn;
  if (status != NVML_SUCCESS) return Reading::failed(fault_of(status));
  const Maybe<> value = number_in(request);
  return value >= 1 ? Reading{.value = value} : Reading::failed(Fault::kUnsupported);
}

PowerSensor::PowerSensor(const Nvml& nvml, nvmlDevice_t gpu, std::vector<PowerSource> sources)
    : nvml_(&nvml), gpu_(gpu), sources_(std::move(sources)) {}

PowerSensor PowerSensor::immediate(const Nvml& nvml, nvmlDevice_t gpu) {
  PowerSensor own(nvml, gpu,
                  {instant_field(NVML_POWER_SCOPE_GPU), power_usage_of(nvml, gpu),
                   average_field(NVML_POWER_SCOPE_GPU)});
  if (own.read_w().fault != Fault::kUnsupported) return own;
  PowerSensor of_module(
      nvml, gpu, {instant_field(NVML_POWER_SCOPE_MODULE), average_field(NVML_POWER_SCOPE_MODULE)});
  return of_module.read_w().value ? of_module : own;
}

PowerSensor PowerSensor::averaged(const Nvml& nvml, nvmlDevice_t gpu, unsigned scope) {
  std::vector sources{average_field(scope)};
  if (scope == NVML_POWER_SCOPE_GPU) {
    if (const PowerSource usage = power_usage_of(nvml, gpu); usage.is_averaged)
      sources.push_back(usage);
  }
  return {nvml, gpu, std::move(sources)};
}

Reading PowerSensor::read_w() {
  Fault worst = Fault::kUnsupported;
  for (std::size_t place = first_; place < sources_.size(); ++place) {
    const Reading reading = read_mw(sources_[place]);
    if (reading.value) {
      // Those that refused are not asked again while this one answers; one that failed is.
      if (is_refusal(worst)) first_ = place;
      return {.value = reading.value / 1000};
    }
    if (reading.fault == Fault::kLost) return reading;
    worst = std::max(worst, reading.fault);
  }
  if (is_refusal(worst)) first_ = 0;
  return Reading::failed(worst);
}

Reading PowerSensor::read_mw(const PowerSource& source) const {
  if (source.field) return read_field(*nvml_, gpu_, *source.field, source.scope);
  unsigned power_mw = 0;
  const nvmlReturn_t status = nvml_->power_usage(gpu_, &power_mw);
  if (status != NVML_SUCCESS) return Reading::failed(fault_of(status));
  return power_mw != 0 ? Reading{.value = power_mw} : Reading::failed(Fault::kUnsupported);
}

}  // namespace gputally::device::nvidia
