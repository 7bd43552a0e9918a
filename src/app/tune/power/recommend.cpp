#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <gputally/power_tuner.hpp>

#include "app/tune/power/power_request.hpp"
#include "app/tune/power/rate_flags.hpp"
#include "base/error.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "report/tune/power_report.hpp"

namespace gputally {
namespace {

/// A GPU's mean power can pass its limit a little.
constexpr double kOvershoot = 1.15;

/// Zeus's files do not say, and the cost depends on it.
int gpus_of(const PowerProfile& profile, const TunePowerRequest& request, PowerStudy& study) {
  if (study.gpus) return *study.gpus;
  double fewest = 1;
  for (const PowerPoint& point : profile.points)
    fewest = std::max(fewest, point.energy_j / point.time_s / point.limit_w / kOvershoot);
  if (fewest > 1 && request.objective.goal == PowerGoal::kCost) {
    throw UsageError(fmt::format("{} is of {:g} GPUs or more, and does not say how many",
                                 request.profile_path, std::ceil(fewest)),
                     "The cost depends on it. Give --gpus.");
  }
  const int gpus = static_cast<int>(std::min(std::ceil(fewest), 1e6));
  study.notices.push_back(
      notice_of({.id = "gpus-assumed",
                 .text = fmt::format(
                     "The file does not say how many GPUs it is of, so the cost takes {}.", gpus),
                 .remedy = "If there were more, give --gpus."}));
  return gpus;
}

PowerStudy study_of(const PowerProfile& profile, const TunePowerRequest& request) {
  PowerStudy study{.objective = request.objective,
                   .source = request.profile_path,
                   .gpu_model = profile.gpu_model,
                   .workload = profile.workload,
                   .gpus = request.profile_gpus ? request.profile_gpus : profile.gpus,
                   .is_simulated = profile.is_simulated,
                   .points = profile.points};
  std::ranges::transform(profile.warnings, std::back_inserter(study.notices), notice_of);
  if (profile.searched_for && *profile.searched_for != request.objective) {
    study.notices.push_back(notice_of(
        {.id = "other-objective",
         .text = "The profile comes from a search with another objective, which may have passed "
                 "over the best limit for this one.",
         .remedy = "To be sure, tune the job again with this objective."}));
  }

  const double highest_w = std::ranges::max(profile.points, {}, &PowerPoint::limit_w).limit_w;
  study.full_power_w = profile.max_limit_w.value_or(highest_w) * gpus_of(profile, request, study);
  const double found_w = profile.found_limit_w.value_or(highest_w);
  study.baseline_limit_w = study.point_at(found_w) == nullptr ? highest_w : found_w;
  std::erase_if(study.points, [&](const PowerPoint& point) {
    return point.limit_w < request.min_limit_w && study.baseline_limit_w != point.limit_w;
  });

  const PowerPoint chosen = study.choice_for(request.objective);
  study.chosen_limit_w = chosen.limit_w;
  study.effect = power_effect(chosen, *study.point_at(study.baseline_limit_w), study.rivals());
  return study;
}

/// A job that follows a rate is compared with the limit that it found, and goes no higher.
std::vector<PowerPoint> points_up_to_baseline(const PowerStudy& study) {
  std::vector<PowerPoint> points = study.points;
  std::erase_if(points,
                [&](const PowerPoint& point) { return point.limit_w > study.baseline_limit_w; });
  return points;
}

}  // namespace

void recommend_power_limit(const TunePowerRequest& request) {
  const std::vector inputs = {request.profile_path, request.rate_source};
  check_outputs(request.output, inputs);
  check_outputs({.html_path = request.summary_path}, inputs);
  PowerStudy study = study_of(read_power_profile(request.profile_path), request);
  if (!request.rate_source.empty()) {
    const power_command::RequestedRates requested(request);
    study.chase = replay_chase(points_up_to_baseline(study), requested.to_replay(request),
                               request.objective.max_slowdown);
    study.rate_kind = request.rate_kind;
    study.rate_source = to_clean_utf8(requested.rates.source());
    study.zone = requested.settings.reading.zone.value_or(TimeZone{});
  }
  const Document document = power_report(study);
  if (!request.summary_path.empty()) write_file(request.summary_path, render_json(document));
  publish(document, request.output);
}

}  // namespace gputally
