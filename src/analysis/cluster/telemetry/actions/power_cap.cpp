#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/cluster/findings/wording.hpp"
#include "analysis/cluster/telemetry/actions/device_action.hpp"
#include "analysis/cluster/telemetry/actions/evidence.hpp"
#include "analysis/cluster/telemetry/actions/phrases.hpp"
#include "analysis/cluster/telemetry/actions/use_tally.hpp"
#include "base/figures.hpp"
#include "base/units.hpp"

namespace gputally::actions {
namespace {

constexpr double kCapShare = 0.7;
/// Smaller cards cannot be capped that far.
constexpr double kLeastLimitW = 150;
/// A cap lowers the SMs' clock and not the memory's, so it costs least where the memory is busy
/// nearly whenever the GPU is. Drawing much power is otherwise just what a GPU at work does.
constexpr double kBusyMemoryPct = 80;
constexpr double kMemoryOverGpuUtil = 0.9;
constexpr double kMostOverLimit = 1.1;

struct Saving {
  double cap_w = 0;
  double gpu_s = 0;
  double energy_j = 0;
};

Maybe<> limit_w_of(const Device& device) {
  const GpuSpec* spec = find_gpu_spec(device.model);
  // A limit that was already lowered must not be lowered again, so the higher of the two counts.
  return greatest(device.metrics.at(index_of(Metric::kPowerLimit)).max(),
                  spec != nullptr ? spec->power_w : Maybe<>{});
}

Saving saving_of(const ClusterContext& context, const GpuUse& gpu) {
  const Maybe<> memory_pct = mean_when_active(gpu.usage, Metric::kMemoryUtil);
  const double working_s = gpu.usage.seconds(Activity::kWorking);
  const bool waits_for_memory =
      memory_pct >= kBusyMemoryPct &&
      memory_pct >= kMemoryOverGpuUtil * mean_when_active(gpu.usage, Metric::kGpuUtil);
  if (!waits_for_memory || working_s < context.site.thresholds.idle_tail_s) return {};

  const Maybe<> limit_w = limit_w_of(*gpu.device);
  const Maybe<> energy_j = gpu.usage.energy_j(Activity::kWorking);
  // Well over the limit means that the model's name hides a stronger form of the card.
  if (!(limit_w >= kLeastLimitW) || !(energy_j / working_s <= kMostOverLimit * limit_w)) return {};
  const double cap_w = std::round(kCapShare * *limit_w);
  const double saved_j = *energy_j - (cap_w * working_s);
  return saved_j > 0 ? Saving{.cap_w = cap_w, .gpu_s = working_s, .energy_j = saved_j} : Saving{};
}

Saving saving_of(const ClusterContext& context, const JobUse& use) {
  Saving all;
  // A cap is for a whole GPU, and so would touch the other jobs on a shared one.
  if (!(use.job->gpus >= 1.0)) return all;
  for (const GpuUse& gpu : use.gpus) {
    const Saving one = saving_of(context, gpu);
    all.cap_w = std::max(all.cap_w, one.cap_w);
    all.gpu_s += one.gpu_s;
    all.energy_j += one.energy_j;
  }
  return all;
}

}  // namespace

std::optional<Finding> find_power_cap(const ClusterContext& context, const Join& join,
                                      const Exemptions& exemptions) {
  UseTally tally(context);
  double saved_j = 0;
  for (const JobUse& use : join.jobs) {
    const Saving saving = exemptions.covers(*use.job) ? Saving{} : saving_of(context, use);
    if (saving.energy_j == 0) continue;
    tally.add(use, saving.gpu_s);
    saved_j += saving.energy_j;
  }
  if (tally.empty()) return std::nullopt;

  const JobUse& example = tally.example();
  Finding finding = tally.sized(
      {.id = "power-cap",
       .title = "Jobs that wait for GPU memory draw nearly full power",
       .evidence = fmt::format("A cap at {} of the limit would touch {} in which the memory was "
                               "busy {:g}% of the time or more. {}",
                               readable_share(kCapShare), findings::gpu_hours_text(tally.gpu_s()),
                               kBusyMemoryPct, tally.sources_text()),
       .assumption = "The saving is the GPUs' mean power above the cap. Slowdown is not modelled: "
                     "a longer run would use some of it up. A cap frees no GPU-hours." +
                     tally.basis_text(),
       .saved_gpu_kwh = saved_j / kJoulesPerKwh,
       .next_step = fmt::format("Time one run of {} with and without the cap. This line, as root, "
                                "caps every GPU of a node until it is set back.",
                                workload_name(context, *example.job)),
       .command = fmt::format("nvidia-smi --power-limit={:g}", saving_of(context, example).cap_w)});
  finding.gpu_hours = 0;
  return finding;
}

}  // namespace gputally::actions
