#include "model/metrics.hpp"

#include <array>
#include <charconv>
#include <map>
#include <string>

#include "base/text.hpp"

namespace gputally {
namespace {

using enum Metric;

// NOLINTBEGIN(modernize-use-designated-initializers): a table reads better without them
constexpr std::array<MetricInfo, kMetricCount> kMetrics{{
    {kGpuUtil, "gpu_util_pct", "GPU utilisation", "%", 0, 100,
     "The share of time in which any kernel ran. A hung job can read 100%.",
     "utilizationgpu utilizationgpupct gpuutil gpuutilization gpuutilisation gpuutilizationpct "
     "gpuutilpercent "
     "gpuusage util utilpct utilization utilisation utilizationpct gputl dcgmfidevgpuutil "
     "nvidiagpudutycycle nvidiasmiutilizationgpuratio*100 "
     "gputallygpuutilizationratio*100"},
    {kMemoryUtil, "memory_util_pct", "Memory bandwidth use", "%", 0, 100,
     "The share of time in which the GPU's memory was read or written.",
     "utilizationmemory utilizationmemorypct memcopyutil memutil memoryutil mcutl "
     "dcgmfidevmemcopyutil "
     "nvidiasmiutilizationmemoryratio*100 "
     "gputallygpumemoryutilizationratio*100"},
    {kMemoryUsed, "memory_used_mib", "GPU memory used", "MiB", 0, 1'000'000,
     "Reserved by processes, whether or not they touch it.",
     "memoryused memused memusedmib fbused fbusd dcgmfidevfbused "
     "nvidiagpumemoryusedbytes*9.5367431640625e-7 nvidiasmimemoryusedbytes*9.5367431640625e-7 "
     "gputallygpumemoryusedbytes*9.5367431640625e-7"},
    {kPower, "power_w", "GPU power", "W", 0.001, 5000,
     "Drawn by the whole board. No working GPU draws nothing, so 0 is a missing reading.",
     "powerdraw powerdraww power powerusage powerusagewatts powerwatts gpupower gpupowerw watts "
     "pwr "
     "powerdrawaverage powerdrawinstant dcgmfidevpowerusage nvidiagpupowerusagemilliwatts*0.001 "
     "nvidiasmipowerdrawwatts "
     "gputallygpupowerwatts"},
    {kSmActive, "sm_active_pct", "SM activity", "%", 0, 100,
     "The share of time in which an SM had work, averaged over the SMs.",
     "smactive smact*100 dcgmfiprofsmactive*100 "
     "gputallygpusmactiveratio*100"},
    {kPcieRx, "pcie_rx_mb_s", "PCIe received", "MB/s", 0, 1'000'000, "From the host to the GPU.",
     "rxpci pcirx*1e-6 dcgmfiprofpcierxbytes*1e-6"},
    {kPcieTx, "pcie_tx_mb_s", "PCIe sent", "MB/s", 0, 1'000'000, "From the GPU to the host.",
     "txpci pcitx*1e-6 dcgmfiprofpcietxbytes*1e-6"},
    {kEngineActive, "engine_active_pct", "Graphics engine activity", "%", 0, 100,
     "Like utilisation, for which it stands in under MIG.",
     "grengineactive gract*100 dcgmfiprofgrengineactive*100 "
     "gputallygpuengineactiveratio*100"},
    {kSmOccupancy, "sm_occupancy_pct", "SM occupancy", "%", 0, 100,
     "Resident warps, of the most that fit.",
     "smoccupancy smocc*100 dcgmfiprofsmoccupancy*100 "
     "gputallygpusmoccupancyratio*100"},
    {kTensorActive, "tensor_active_pct", "Tensor core activity", "%", 0, 100,
     "The share of cycles in which the tensor cores worked.",
     "pipetensoractive tensoractive tenso*100 dcgmfiprofpipetensoractive*100 "
     "gputallygputensoractiveratio*100"},
    {kDramActive, "dram_active_pct", "Memory activity", "%", 0, 100,
     "The share of cycles in which the memory interface moved data.",
     "dramactive drama*100 dcgmfiprofdramactive*100 "
     "gputallygpudramactiveratio*100"},
    {kMemoryFree, "memory_free_mib", "GPU memory free", "MiB", 0, 1'000'000,
     "Not reserved by any process.", "memoryfree memfree fbfree fbfre dcgmfidevfbfree"},
    {kMemoryTotal, "memory_total_mib", "GPU memory", "MiB", 1, 1'000'000, "Installed.",
     "memorytotal memtotal fbtotal fbttl dcgmfidevfbtotal "
     "nvidiagpumemorytotalbytes*9.5367431640625e-7 "
     "gputallygpumemorysizebytes*9.5367431640625e-7"},
    {kAveragePower, "average_power_w", "GPU power, averaged", "W", 0.001, 5000,
     "The driver's own mean over about a second.", ""},
    {kGpuMemoryPower, "gpu_memory_power_w", "GPU memory power", "W", 0.001, 5000,
     "A part of the board's power.", "gputallygpumemorypowerwatts"},
    {kPowerLimit, "power_limit_w", "Power limit", "W", 1, 5000, "The cap in force.",
     "enforcedpowerlimit powerlimit dcgmfidevpowermgmtlimit dcgmfidevenforcedpowerlimit "
     "gputallygpupowerlimitwatts"},
    {kGpuTemperature, "gpu_temperature_c", "GPU temperature", "°C", 1, 150, "Of the core.",
     "temperaturegpu gputemp gputemperature gtemp temp tempc temperature temperaturec tmptr "
     "dcgmfidevgputemp nvidiagputemperaturecelsius "
     "gputallygputemperaturecelsius"},
    {kMemoryTemperature, "memory_temperature_c", "Memory temperature", "°C", 1, 150,
     "Cards without this sensor report 0, which is a missing reading.",
     "temperaturememory memorytemp memtemp mtemp mmtmp dcgmfidevmemorytemp "
     "gputallygpumemorytemperaturecelsius"},
    {kSmClock, "sm_clock_mhz", "SM clock", "MHz", 0, 10'000, "At the instant of the reading.",
     "clockscurrentsm clockscurrentsmmhz clockssm smclock smclk pclk dcgmfidevsmclock "
     "gputallygpusmclockhertz*1e-6"},
    {kMemoryClock, "memory_clock_mhz", "Memory clock", "MHz", 0, 50'000,
     "At the instant of the reading.",
     "clockscurrentmemory clockscurrentmemorymhz clocksmem memclock mmclk mclk dcgmfidevmemclock "
     "gputallygpumemoryclockhertz*1e-6"},
    {kXid, "xid", "Last Xid error", "", 0, 1000,
     "The gauge keeps its last code, so errors are counted where it changes; repeats are missed.",
     "xiderrors xider dcgmfidevxiderrors"},
    {kCpuUtil, "cpu_util_pct", "CPU utilisation", "%", 0, 100, "Over all the node's cores.",
     "nodecpuutilization cpuutil cpuutilization"},
    {kHostMemoryUtil, "host_memory_util_pct", "Host memory used", "%", 0, 100,
     "Of the node's memory.", "nodememoryutilization"},
    {kNetworkRx, "network_rx", "Network received", "as exported", 0, 2'000'000,
     "Acme gives no unit, so it is shown against its greatest value.", "nodeibreceive"},
    {kNetworkTx, "network_tx", "Network sent", "as exported", 0, 2'000'000,
     "Acme gives no unit, so it is shown against its greatest value.", "nodeibsend"},
    {kNodePower, "node_power_w", "Server power", "W", 0.001, 200'000,
     "Drawn by the whole node, GPUs included.",
     "systotalpower nodepower serverpower ipmidcmipowerconsumptionwatts"},
    {kCpuPower, "cpu_power_w", "CPU power", "W", 0.001, 10'000, "Of all the node's processors.",
     "cpupower"},
    {kDramPower, "dram_power_w", "Host memory power", "W", 0.001, 10'000, "Of the node's memory.",
     "memorypower"},
    {kSupplyPower, "supply_power_w", "Power into the supplies", "W", 0.001, 200'000,
     "At the wall, before the supplies' losses.", "psuinsum"},
}};
// NOLINTEND(modernize-use-designated-initializers)

std::map<std::string, NamedMetric, std::less<>> index_by_name() {
  std::map<std::string, NamedMetric, std::less<>> index;
  for (const MetricInfo& info : kMetrics) {
    index.emplace(folded(info.key), NamedMetric{.metric = info.metric});
    for (std::string_view factor : split(info.names, ' ')) {
      const std::string_view name = take_until(factor, '*');
      if (name.empty()) continue;
      NamedMetric named{.metric = info.metric};
      std::from_chars(factor.begin(), factor.end(), named.factor);
      index.emplace(name, named);
    }
  }
  return index;
}

}  // namespace

std::span<const MetricInfo> all_metrics() { return kMetrics; }

const MetricInfo& info_of(Metric metric) { return kMetrics[index_of(metric)]; }

std::optional<NamedMetric> find_metric(std::string_view name) {
  static const auto by_name = index_by_name();
  const auto found = by_name.find(folded(name));
  return found == by_name.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace gputally
