#include "analysis/cluster/occupancy.hpp"

#include <array>
#include <cmath>
#include <optional>

#include "analysis/cluster/job_times.hpp"
#include "analysis/cluster/periods.hpp"
#include "analysis/cluster/prefetched.hpp"

namespace gputally {
namespace {

constexpr double kMostSteps = 500;
/// A few rows that lack their start do not spoil the picture.
constexpr double kMostUnplacedShare = 0.01;

double round_step_s(double length_s) {
  constexpr std::array kSteps{1.0,          5.0,   15.0,      kMinute,   5 * kMinute, 15 * kMinute,
                              30 * kMinute, kHour, 2 * kHour, 3 * kHour, 6 * kHour,   12 * kHour};
  for (const double step_s : kSteps) {
    if (length_s <= step_s * kMostSteps) return step_s;
  }
  return std::ceil(length_s / kMostSteps / kDay) * kDay;
}

/// Round times on the zone's clocks. Long steps stay round when those clocks change.
void add_round_times(std::vector<double>& times_s, Period span, double step_s,
                     const TimeZone& zone) {
  const double offset_s = zone.to_wall_s(span.begin_s) - span.begin_s;
  const double first = std::ceil((span.begin_s + offset_s) / step_s);
  for (int step = 0; step <= kMostSteps; ++step) {
    const double wall_s = (first + step) * step_s;
    const double time_s = step_s > kHour ? zone.to_unix(wall_s).earlier_s : wall_s - offset_s;
    if (time_s > span.begin_s && time_s < span.end_s) times_s.push_back(time_s);
  }
}

Timeline timeline_of(const ClusterContext& context, const Coverage& coverage, double step_s) {
  std::vector<double> edges_s;
  for (const auto* periods : {&coverage.accounted, &coverage.observed}) {
    for (const Period period : *periods)
      edges_s.insert(edges_s.end(), {period.begin_s, period.end_s});
  }
  if (!coverage.observed.empty()) {
    const bool has_dates = context.table().clock == Clock::kUnix;
    add_round_times(edges_s, hull_of(coverage.observed), step_s,
                    has_dates ? context.zone : TimeZone());
  }
  return Timeline(std::move(edges_s));
}

/// Allocation and capacity for each model of the pools, and under symbol 0 for all other GPUs.
class ModelSums {
 public:
  ModelSums(const Timeline& timeline, const ModelAttribution& attribution)
      : attribution_(attribution),
        timeline_(timeline),
        allocated_(attribution.pool_model_count() + 1, GpuSeconds(timeline)) {}

  void add(const Job& job, Period run) {
    if (allocated_.size() == 1) {
      allocated_.front().add(run, *job.gpus);
      return;
    }
    attribution_.for_each_part(job, [&](const ModelPart& part) {
      allocated_[part.model < allocated_.size() ? part.model : kNoSymbol].add(
          run, *job.gpus * part.share);
    });
  }

  [[nodiscard]] std::vector<Occupancy::Model> finish(const std::vector<GpuPool>& pools) const {
    std::vector<Occupancy::Model> models;
    for (Symbol model = 0; model < allocated_.size(); ++model) {
      GpuSeconds capacity(timeline_);
      for (std::size_t i = 0; i < pools.size(); ++i) {
        if (attribution_.model_of_pool(i) != model) continue;
        capacity.add(between(pools[i].from_s, pools[i].until_s), pools[i].gpus);
      }
      models.push_back({.name = std::string(attribution_.models()[model]),
                        .allocated_gpu_s = allocated_[model].by_cell(),
                        .capacity_gpu_s = capacity.by_cell()});
    }
    return models;
  }

 private:
  const ModelAttribution& attribution_;
  const Timeline& timeline_;
  std::vector<GpuSeconds> allocated_;
};

std::vector<Occupancy::Cell> cells_of(const Timeline& timeline, const Coverage& coverage,
                                      const std::vector<Occupancy::Model>& models,
                                      const std::vector<double>& waiting_gpu_s) {
  std::vector<Occupancy::Cell> cells;
  for (std::size_t i = 0; i < timeline.size(); ++i) {
    Occupancy::Cell cell{.period = timeline[i],
                         .is_observed = includes(coverage.observed, timeline[i].begin_s),
                         .is_accounted = includes(coverage.accounted, timeline[i].begin_s),
                         .waiting_gpu_s = waiting_gpu_s[i]};
    for (const Occupancy::Model& model : models) {
      cell.allocated_gpu_s += model.allocated_gpu_s[i];
      cell.capacity_gpu_s += model.capacity_gpu_s[i];
    }
    cells.push_back(cell);
  }
  return cells;
}

/// `span`, cut wherever a pool comes or goes.
Timeline capacity_timeline(Period span, const std::vector<GpuPool>& pools) {
  std::vector<double> edges_s{span.begin_s, span.end_s};
  for (const GpuPool& pool : pools) {
    for (const Maybe<> edge_s : {pool.from_s, pool.until_s}) {
      if (edge_s > span.begin_s && edge_s < span.end_s) edges_s.push_back(*edge_s);
    }
  }
  return Timeline(std::move(edges_s));
}

std::vector<Peak> finish_peaks(PeaksByCell surveyed, const Selection& selection) {
  surveyed.narrow();
  for (const GpuAttempt& attempt : prefetched(selection.gpu_attempts)) {
    const Job& job = *attempt.job;
    if (const auto run = run_of(job); run && job.start_s) surveyed.keep(*run, *job.gpus);
  }
  return std::move(surveyed).peaks();
}

}  // namespace

double Occupancy::observed_gpu_s() const {
  double gpu_s = 0;
  for (const Cell& cell : cells) gpu_s += cell.is_observed ? cell.allocated_gpu_s : 0;
  return gpu_s;
}

Occupancy trace_occupancy(const ClusterContext& context, const Coverage& coverage,
                          const ModelAttribution& attribution) {
  if (coverage.accounted.empty()) return {};
  const Selection& selection = context.selection;
  Occupancy occupancy;
  if (!coverage.observed.empty()) {
    occupancy.step_s = round_step_s(hull_of(coverage.observed).length_s());
  }
  const Timeline timeline = timeline_of(context, coverage, occupancy.step_s);
  GpuSeconds waiting(timeline);
  ModelSums models(timeline, attribution);
  PeaksByCell peaks(capacity_timeline(timeline.span(), context.site.pools),
                    selection.gpu_attempts.size());
  const WaitEnds wait_ends(context.table());
  const auto add_demand = [&](const Job& job) {
    const std::optional<Period> wait = waiting_of(job, context.table(), wait_ends);
    if (!wait) return;
    waiting.add(*wait, *job.gpus * job.tasks);
    occupancy.tells_waits = true;
  };

  double unplaced_gpu_s = 0;
  for (const GpuAttempt& attempt : prefetched(selection.gpu_attempts)) {
    const Job& job = *attempt.job;
    add_demand(job);
    if (!job.start_s) unplaced_gpu_s += attempt.gpu_s.value_or(0);
    const std::optional<Period> run = run_of(job);
    if (!run) continue;
    models.add(job, *run);
    if (job.start_s) peaks.survey(*run, *job.gpus);
  }
  for (const Job* job : selection.started_later) add_demand(*job);

  occupancy.models = models.finish(context.site.pools);
  occupancy.cells = cells_of(timeline, coverage, occupancy.models, waiting.by_cell());
  occupancy.peaks_by_capacity = finish_peaks(std::move(peaks), selection);
  occupancy.peak = highest_of(occupancy.peaks_by_capacity);
  occupancy.tells_starts = selection.gpu_s * kMostUnplacedShare >= unplaced_gpu_s;
  return occupancy;
}

}  // namespace gputally
