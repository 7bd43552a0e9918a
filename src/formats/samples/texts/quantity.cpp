#include "formats/samples/texts/quantity.hpp"

#include <array>
#include <cmath>
#include <system_error>

#include <fast_float/fast_float.h>

#include "formats/samples/dcgm_blank.hpp"

namespace gputally {
namespace {

constexpr std::string_view kExporterEnergy = "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION";
constexpr std::string_view kOwnEnergy = "gputally_gpu_energy_joules_total";

}  // namespace

std::string_view Quantity::key() const {
  return is_counter() ? "energy_counter_mj" : info_of(metric()).key;
}

Maybe<> Quantity::read(std::string_view text) const {
  const Maybe<> number = plain_number(text);
  if (!(number >= 0) || is_dcgm_blank(*number)) return {};
  const double value = *number * factor;
  return is_counter() || info_of(metric()).fixed(value) != kNoReading ? value : Maybe<>{};
}

std::optional<Quantity> find_quantity(std::string_view name) {
  if (name == kExporterEnergy || name == "TOTEC") return Quantity{};
  if (name == kOwnEnergy) return Quantity{.factor = 1000};
  const auto named = find_metric(name);
  if (!named) return std::nullopt;
  return Quantity{.index = index_of(named->metric), .factor = named->factor};
}

std::span<const std::string_view> exporter_metric_names() {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"DCGM_FI_DEV_GPU_UTIL",
                                       "DCGM_FI_DEV_MEM_COPY_UTIL",
                                       "DCGM_FI_DEV_FB_USED",
                                       "DCGM_FI_DEV_FB_FREE",
                                       "DCGM_FI_DEV_FB_TOTAL",
                                       "DCGM_FI_DEV_POWER_USAGE",
                                       "DCGM_FI_DEV_POWER_MGMT_LIMIT",
                                       "DCGM_FI_DEV_ENFORCED_POWER_LIMIT",
                                       "DCGM_FI_DEV_GPU_TEMP",
                                       "DCGM_FI_DEV_MEMORY_TEMP",
                                       "DCGM_FI_DEV_SM_CLOCK",
                                       "DCGM_FI_DEV_MEM_CLOCK",
                                       "DCGM_FI_DEV_XID_ERRORS",
                                       "DCGM_FI_PROF_GR_ENGINE_ACTIVE",
                                       "DCGM_FI_PROF_SM_ACTIVE",
                                       "DCGM_FI_PROF_SM_OCCUPANCY",
                                       "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE",
                                       "DCGM_FI_PROF_DRAM_ACTIVE",
                                       "DCGM_FI_PROF_PCIE_RX_BYTES",
                                       "DCGM_FI_PROF_PCIE_TX_BYTES",
                                       kExporterEnergy,
                                       "gputally_gpu_power_watts",
                                       "gputally_gpu_power_limit_watts",
                                       "gputally_gpu_memory_power_watts",
                                       "gputally_gpu_utilization_ratio",
                                       "gputally_gpu_memory_utilization_ratio",
                                       "gputally_gpu_memory_used_bytes",
                                       "gputally_gpu_memory_size_bytes",
                                       "gputally_gpu_temperature_celsius",
                                       "gputally_gpu_memory_temperature_celsius",
                                       "gputally_gpu_sm_clock_hertz",
                                       "gputally_gpu_memory_clock_hertz",
                                       "gputally_gpu_engine_active_ratio",
                                       "gputally_gpu_sm_active_ratio",
                                       "gputally_gpu_sm_occupancy_ratio",
                                       "gputally_gpu_tensor_active_ratio",
                                       "gputally_gpu_dram_active_ratio",
                                       kOwnEnergy});
  return kNames;
}

Maybe<> plain_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() && std::isfinite(value) ? value : Maybe<>{};
}

}  // namespace gputally
