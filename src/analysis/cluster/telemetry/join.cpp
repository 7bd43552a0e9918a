#include "analysis/cluster/telemetry/join.hpp"

#include <algorithm>
#include <utility>

#include "analysis/cluster/coverage.hpp"
#include "analysis/cluster/telemetry/claims.hpp"
#include "analysis/cluster/telemetry/clock_shift.hpp"
#include "analysis/cluster/telemetry/remainder.hpp"
#include "analysis/cluster/telemetry/reported.hpp"

namespace gputally {
namespace {

/// `own_gpu_s` is the attempt's allocated time, less what counts as shared.
void fill_from_samples(JobUse& use, Claim claim, double own_gpu_s) {
  double observed_s = 0;
  for (const Track& track : claim.tracks) observed_s += track.use.split.observed_s();
  use.sightings = std::move(claim.sightings);
  use.basis = claim.is_apportioned ? Basis::kApportioned : Basis::kMeasured;
  for (Track& track : claim.tracks) {
    // Labels can name a job on more than it was given, as on a card of which it has a fraction.
    if (observed_s > own_gpu_s) track.use.split.scale_time(own_gpu_s / observed_s);
    use.split.add(track.use.split);
    use.gpus.push_back(track.use);
  }
}

void fill_from_reported(JobUse& use, double own_gpu_s, const Thresholds& thresholds) {
  use.basis = Basis::kModelled;
  use.split = modelled_shares(*use.job, use.reported, thresholds);
  use.split.scale_time(own_gpu_s);
}

template <typename Map>
Map::mapped_type take(Map& map, const Job* job) {
  auto entry = map.extract(job);
  return entry ? std::move(entry.mapped()) : typename Map::mapped_type{};
}

}  // namespace

Join join_telemetry(const ClusterContext& context) {
  if (context.telemetry == nullptr && context.table().reported_use.empty()) return {};
  Join join{.periods = infer_coverage(context).accounted};
  Claims claims;
  if (context.telemetry != nullptr) {
    claims = claim_stretches(context, join.periods);
    join.nodes = std::move(claims.nodes);
    join.unmatched = std::move(claims.unmatched);
    join.unmatched.clock_shift_s =
        find_clock_shift_s(*context.telemetry, claims.holds, claims.stray_active_gpu_s);
  }
  ReportedByJob reported = match_reported(context.table());

  for (const GpuAttempt& attempt : context.selection.gpu_attempts) {
    const Job& job = *attempt.job;
    Claim claim = take(claims.by_job, &job);
    JobUse use{.job = &job, .reported = take(reported, &job)};
    if (claim.shared_gpu_s > 0) join.sharers.push_back({.job = &job, .gpu_s = claim.shared_gpu_s});
    if (claim.tracks.empty() && use.reported.empty()) continue;

    const double whole_gpu_s = allocated_gpu_s(job, join.periods);
    const double own_gpu_s = std::max(0.0, whole_gpu_s - claim.shared_gpu_s);
    if (claim.tracks.empty()) {
      fill_from_reported(use, own_gpu_s, context.site.thresholds);
    } else {
      split_by_phase(context, join.periods, job, claim.tracks);
      fill_from_samples(use, std::move(claim), own_gpu_s);
    }
    use.split.add(Part::kUnobserved, remainder_s(whole_gpu_s, use.split.total_s()));
    join.jobs.push_back(std::move(use));
  }
  return join;
}

}  // namespace gputally
