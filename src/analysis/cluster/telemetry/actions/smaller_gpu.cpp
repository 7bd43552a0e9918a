#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/cluster/telemetry/actions/evidence.hpp"
#include "analysis/cluster/telemetry/actions/job_action.hpp"
#include "analysis/cluster/telemetry/actions/phrases.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"
#include "model/mig_profiles.hpp"

namespace gputally::actions {
namespace {

/// A driver reports a little less memory than the data sheet.
constexpr double kReservedShare = 0.03;

/// A slice has only its share of the SMs, so it must also fit the load while the job is active.
const MigProfile* fitting_profile(const LightLoad& load) {
  if (load.gpus > 1 || load.spec == nullptr || !load.spec->has_mig) return nullptr;
  const auto found = std::ranges::find_if(mig_profiles(), [&](const MigProfile& profile) {
    // A card has room for only one slice of four parts.
    return profile.parts < 4 && !profile.has_double_memory() &&
           std::abs(profile.card_gib - load.memory_gib) <= kReservedShare * profile.card_gib &&
           load.fits(profile.named_gb) &&
           load.active_util_pct.value_or(load.util_pct) <=
               100.0 * profile.parts / profile.card_parts();
  });
  return found == mig_profiles().end() ? nullptr : &*found;
}

/// The site's model with the least memory that fits, if it has at most half of this one's.
std::string_view fitting_model(const ClusterContext& context, const LightLoad& load) {
  std::string_view model;
  Maybe<> least_gib;
  for (const GpuPool& pool : context.site.pools) {
    const GpuSpec* spec = find_gpu_spec(pool.model);
    if (spec == nullptr || pool.until_s || !load.fits(spec->memory_gib)) continue;
    if (spec->memory_gib > load.memory_gib * (0.5 + kReservedShare) ||
        least_gib <= spec->memory_gib)
      continue;
    // A driver's name for it is not one that Slurm would know.
    model = contains(pool.model, " ") ? spec->name : std::string_view(pool.model);
    least_gib = spec->memory_gib;
  }
  return model;
}

double size_gpu_s(const ClusterContext& context, const JobUse& use) {
  const auto load = light_load(context, use);
  if (!load || load->is_memory_heavy()) return 0;
  if (load->gpus > 1) return load->gpu_s * std::floor(load->gpus / 2) / load->gpus;
  const MigProfile* profile = fitting_profile(*load);
  const int per_card = profile != nullptr ? profile->card_parts() / profile->parts : 2;
  return load->gpu_s * (1 - (1.0 / per_card));
}

Advice smaller_request(const ClusterContext& context, const Job& job, const LightLoad& load) {
  const bool for_pod = is_pod(context, job);
  if (load.gpus > 1) {
    return {.remedy = "Half as many GPUs would hold it.",
            .line = request_line(context, job, load.gpus / 2)};
  }
  if (const MigProfile* profile = fitting_profile(load)) {
    return {.remedy = "This MIG slice would hold it, where the site offers one under that name.",
            .line = for_pod ? fmt::format("resources: {{limits: {{nvidia.com/mig-{}: 1}}}}",
                                          profile->name())
                            : fmt::format("#SBATCH --gres=gpu:{}:1", profile->name())};
  }
  if (const std::string_view model = fitting_model(context, load); !for_pod && !model.empty()) {
    return {.remedy = "This smaller model would hold it.",
            .line = "#SBATCH --gres=" + shell_quoted("gpu:" + excerpt(model) + ":1")};
  }
  return {.remedy = "It could share a GPU, where the site offers that.",
          .line = for_pod ? "resources: {limits: {nvidia.com/gpu.shared: 1}}"
                          : "#SBATCH --gres=shard:1"};
}

Advice advise(const ClusterContext& context, const JobUse& use) {
  const LightLoad load = *light_load(context, use);
  Advice advice = smaller_request(context, *use.job, load);
  advice.symptom = fmt::format(
      "needed at most {} of {} GiB, at {} utilisation", readable_number(load.peak_memory_gib),
      readable_number(load.memory_gib), readable_share(load.util_pct / 100));
  return advice;
}

}  // namespace

constexpr JobAction kSmallerGpu{
    .id = "smaller-gpu",
    .title = "Light jobs take whole GPUs",
    .assumption =
        "They would take no longer on less. A MIG slice frees the rest of its card; any "
        "other move frees half. Start-ups and tails do not count.",
    .size_gpu_s = size_gpu_s,
    .advise = advise};

}  // namespace gputally::actions
