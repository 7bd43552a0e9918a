#include "analysis/cluster/telemetry/over_time.hpp"

#include <cmath>

#include "analysis/cluster/periods.hpp"
#include "analysis/cluster/telemetry/sampled.hpp"

namespace gputally {
namespace {

constexpr double kMostSteps = 400;

Timeline timeline_of(Period span) {
  double step_s = ClusterSlot::kSeconds;
  while (span.length_s() > step_s * kMostSteps) step_s *= 2;
  std::vector<double> edges_s{span.begin_s, span.end_s};
  const double first = std::ceil(span.begin_s / step_s);
  for (int step = 0; (first + step) * step_s < span.end_s; ++step) {
    edges_s.push_back((first + step) * step_s);
  }
  return Timeline(std::move(edges_s));
}

std::vector<ClusterSlot> sums_by_step(const Telemetry& telemetry, const Timeline& timeline) {
  std::vector<ClusterSlot> sums(timeline.size());
  for (const auto& [number, slot] : telemetry.slots) {
    const double time_s = static_cast<double>(number) * ClusterSlot::kSeconds;
    const Period span = timeline.span();
    sums[timeline.cell_of(std::clamp(time_s, span.begin_s, span.end_s))].merge(slot);
  }
  return sums;
}

std::vector<double> allocated_by_step(const Selection& selection, const Timeline& timeline) {
  GpuSeconds allocated(timeline);
  for (const GpuAttempt& attempt : selection.gpu_attempts) {
    const Job& job = *attempt.job;
    if (job.start_s && job.run_s) {
      allocated.add(between(job.start_s, job.start_s + job.run_s), *job.gpus);
    }
  }
  return allocated.by_cell();
}

}  // namespace

std::vector<UseStep> trace_use(const ClusterContext& context, std::span<const Period> periods) {
  if (context.telemetry == nullptr || context.telemetry->slots.empty()) return {};
  const std::optional<Period> span = sampled_period(*context.telemetry, context.table());
  if (!span || context.selection.filter.narrows()) return {};

  const Timeline timeline = timeline_of(*span);
  const std::vector<ClusterSlot> sums = sums_by_step(*context.telemetry, timeline);
  const std::vector<double> allocated_gpu_s = allocated_by_step(context.selection, timeline);
  std::vector<UseStep> steps;
  for (std::size_t i = 0; i < timeline.size(); ++i) {
    UseStep& step = steps.emplace_back(UseStep{.period = timeline[i]});
    const double length_s = step.period.length_s();
    if (context.selection.gpu_s && includes(periods, step.period.begin_s + (length_s / 2))) {
      step.allocated_gpus = allocated_gpu_s[i] / length_s;
    }
    step.observed_gpus = static_cast<double>(sums[i].observed_ms) / 1000 / length_s;
    if (sums[i].observed_ms > 0) {
      step.active_gpus = static_cast<double>(sums[i].active_ms) / 1000 / length_s;
    }
    if (sums[i].metered_ms > 0) step.gpu_power_w = sums[i].energy_j / length_s;
  }
  return steps;
}

}  // namespace gputally
