#include "analysis/cluster/ledger.hpp"

#include <algorithm>
#include <utility>

#include "analysis/cluster/periods.hpp"
#include "analysis/cluster/prefetched.hpp"
#include "analysis/cluster/telemetry/sampled.hpp"
#include "model/slurm_notices.hpp"

namespace gputally {
namespace {

/// A job's end can be stamped a moment after its successor's start.
constexpr double kHandOverSeconds = 5;
constexpr double kRoundingShare = 1e-9;
/// A Unix time in a double is good to under a microsecond, which shows in a period of seconds.
constexpr double kRoundingGpuS = 1e-3;

Maybe<> with_rounding(Maybe<> capacity_gpu_s) {
  return (capacity_gpu_s * (1 + kRoundingShare)) + kRoundingGpuS;
}

/// Which allocations are held against the count.
enum class Claims : std::uint8_t {
  kAll,
  /// Without MIG slices, several of which share a card, and suspended jobs, which may have lent
  /// their GPUs.
  kFirm,
};

template <typename GpuSecondsOfCell>
double sum_over_period(const Occupancy& occupancy, const GpuSecondsOfCell& gpu_s_of) {
  double gpu_s = 0;
  for (std::size_t i = 0; i < occupancy.cells.size(); ++i) {
    if (occupancy.cells[i].is_accounted) gpu_s += gpu_s_of(i);
  }
  return gpu_s;
}

double capacity_at(const std::vector<GpuPool>& pools, double time_s) {
  double gpus = 0;
  for (const GpuPool& pool : pools) {
    if (!(pool.from_s > time_s || pool.until_s <= time_s)) gpus += pool.gpus;
  }
  return gpus;
}

double firm_share(const Job& job, const ModelAttribution& attribution) {
  if (job.state == State::kSuspended) return 0;
  double share = 0;
  attribution.for_each_part(job, [&](const ModelPart& part) {
    if (!attribution.is_slice(part.model)) share += part.share;
  });
  return share;
}

/// How far the claims rise above the capacity, hand-overs aside.
Peak peak_excess(const ClusterContext& context, Period span, const ModelAttribution& attribution,
                 Claims claims) {
  const auto& attempts = context.selection.gpu_attempts;
  const auto for_each_hold = [&](const auto& visit) {
    for (const GpuPool& pool : context.site.pools) {
      visit(between(pool.from_s, pool.until_s), -pool.gpus);
    }
    for (const GpuAttempt& attempt : prefetched(attempts)) {
      const Job& job = *attempt.job;
      if (!job.start_s || !job.run_s) continue;
      // Even the shortest run has to fit for some of its time.
      const double held_s = *job.run_s - std::min(kHandOverSeconds, *job.run_s / 2);
      visit(between(job.start_s, job.start_s + held_s),
            *job.gpus * (claims == Claims::kFirm ? firm_share(job, attribution) : 1));
    }
  };
  PeakSearch search(span, attempts.size());
  for_each_hold([&](Period hold, double gpus) { search.survey(hold, gpus); });
  search.narrow();
  for_each_hold([&](Period hold, double gpus) { search.keep(hold, gpus); });
  return std::move(search).peak();
}

void check_peak(Ledger& ledger, const ClusterContext& context, const Occupancy& occupancy,
                const ModelAttribution& attribution) {
  const std::vector<GpuPool>& pools = context.site.pools;
  const Period span{.begin_s = occupancy.cells.front().period.begin_s,
                    .end_s = occupancy.cells.back().period.end_s};
  const auto fits = [&](const Peak& peak) {
    return !peak.time_s || peak.gpus <= capacity_at(pools, *peak.time_s);
  };
  if (std::ranges::all_of(occupancy.peaks_by_capacity, fits)) return;
  const Peak any = peak_excess(context, span, attribution, Claims::kAll);
  if (!any.time_s) return;
  const Peak firm = peak_excess(context, span, attribution, Claims::kFirm);
  const Peak& worst = firm.time_s ? firm : any;
  const double capacity_gpus = capacity_at(pools, *worst.time_s);
  const bool is_mistake = firm.time_s && !has_notice(context.table(), kCapacityFromSlurm);
  ledger.gap = is_mistake ? Ledger::Gap::kExceeded : Ledger::Gap::kOtherCount;
  ledger.excess = {.time_s = worst.time_s,
                   .allocated_gpus = capacity_gpus + worst.gpus,
                   .capacity_gpus = capacity_gpus};
}

/// Without starts there is no peak to check, but the total must fit all the same.
void check_total(Ledger& ledger, const Occupancy& occupancy) {
  if (ledger.unobserved_gpu_s <= with_rounding(ledger.capacity_gpu_s)) return;
  const double length_s = sum_over_period(
      occupancy, [&](std::size_t i) { return occupancy.cells[i].period.length_s(); });
  ledger.gap = Ledger::Gap::kExceeded;
  ledger.excess = {.allocated_gpus = *ledger.unobserved_gpu_s / length_s,
                   .capacity_gpus = *ledger.capacity_gpu_s / length_s};
}

bool filters_hide_gpu_time(const Selection& selection) {
  if (has_notice(selection.table, kPartialView)) return true;
  if (!selection.filter.narrows()) return false;
  const Selection everyone(
      selection.table, {.since_s = selection.filter.since_s, .until_s = selection.filter.until_s});
  return !(everyone.gpu_s == selection.gpu_s);
}

/// Labels cannot hold more GPUs than were seen, though runs made from them can seem to overlap.
bool cannot_exceed(const ClusterContext& context, const Occupancy& occupancy) {
  return context.table().is_from_labels && context.telemetry != nullptr &&
         capacity_at(context.site.pools, occupancy.cells.front().period.begin_s) >=
             static_cast<double>(gpus_seen(*context.telemetry, context.table()));
}

void balance(Ledger& ledger, const ClusterContext& context, const Occupancy& occupancy,
             const ModelAttribution& attribution) {
  if (!cannot_exceed(context, occupancy)) check_peak(ledger, context, occupancy, attribution);
  if (ledger.gap == Ledger::Gap::kNone && !occupancy.tells_starts) check_total(ledger, occupancy);
  if (ledger.gap != Ledger::Gap::kNone) {
    ledger.capacity_gpu_s = {};
    return;
  }
  // The overlaps at hand-over can take a full cluster just past its capacity.
  ledger.unobserved_gpu_s = least(ledger.unobserved_gpu_s, ledger.capacity_gpu_s);
  if (filters_hide_gpu_time(context.selection)) {
    ledger.gap = Ledger::Gap::kFiltered;
    return;
  }
  ledger.unallocated_gpu_s = ledger.capacity_gpu_s - ledger.allocated_gpu_s();
}

std::vector<Ledger::Model> models_of(const Occupancy& occupancy) {
  std::vector<Ledger::Model> models;
  for (const Occupancy::Model& model : occupancy.models) {
    const double capacity_gpu_s =
        sum_over_period(occupancy, [&](std::size_t i) { return model.capacity_gpu_s[i]; });
    const double allocated_gpu_s =
        sum_over_period(occupancy, [&](std::size_t i) { return model.allocated_gpu_s[i]; });
    if (capacity_gpu_s == 0 && allocated_gpu_s == 0) continue;
    models.push_back(
        {.name = model.name,
         .capacity_gpu_s = model.name.empty() && capacity_gpu_s == 0 ? Maybe<>{} : capacity_gpu_s,
         .allocated_gpu_s = allocated_gpu_s});
  }
  std::ranges::stable_sort(models, std::greater{}, &Ledger::Model::allocated_gpu_s);
  return models;
}

/// Without a job export, only a sample shows that a GPU was free. All the rest is unobserved.
void balance_by_samples(Ledger& ledger, const ClusterContext& context, const Join& join,
                        double labelled_gpu_s) {
  const Maybe<> observed_gpu_s = ledger.active_gpu_s + ledger.idle_gpu_s;
  if (observed_gpu_s > with_rounding(ledger.capacity_gpu_s)) {
    const double length_s = total_length_s(join.periods);
    ledger.gap = Ledger::Gap::kExceeded;
    ledger.excess = {.allocated_gpus = *observed_gpu_s / length_s,
                     .capacity_gpus = *ledger.capacity_gpu_s / length_s};
    return;
  }
  if (!context.telemetry->tells_owners) {
    ledger.gap = Ledger::Gap::kNoHolders;
    ledger.unobserved_gpu_s = greatest(0.0, ledger.capacity_gpu_s - observed_gpu_s);
    ledger.doubtful_gpu_s = {};
    return;
  }
  double free_gpu_s = 0;
  double held_gpu_s = labelled_gpu_s;
  for (const NodeUse& node : join.nodes) {
    free_gpu_s += node.unheld.total_s();
    held_gpu_s += node.shared.total_s();
  }
  const double rest_gpu_s = std::max(0.0, *ledger.capacity_gpu_s - held_gpu_s);
  ledger.gap = Ledger::Gap::kNone;
  ledger.unallocated_gpu_s = std::min(free_gpu_s, rest_gpu_s);
  ledger.doubtful_gpu_s = rest_gpu_s - ledger.unallocated_gpu_s;
  ledger.unobserved_gpu_s =
      greatest(0.0, ledger.capacity_gpu_s - ledger.unallocated_gpu_s - observed_gpu_s);
}

}  // namespace

Ledger balance_ledger(const ClusterContext& context, const Occupancy& occupancy,
                      const ModelAttribution& attribution) {
  const auto& cells = occupancy.cells;
  Ledger ledger;
  if (context.selection.gpu_s) {
    ledger.active_gpu_s = 0.0;
    ledger.idle_gpu_s = 0.0;
    ledger.unobserved_gpu_s =
        cells.empty()
            ? context.selection.gpu_s
            : sum_over_period(occupancy, [&](std::size_t i) { return cells[i].allocated_gpu_s; });
  }
  if (context.site.pools.empty() || cells.empty()) {
    ledger.gap = context.site.pools.empty() ? Ledger::Gap::kNoCount : Ledger::Gap::kNoPeriod;
    return ledger;
  }
  ledger.capacity_gpu_s =
      sum_over_period(occupancy, [&](std::size_t i) { return cells[i].capacity_gpu_s; });
  if (!ledger.unobserved_gpu_s) {
    ledger.gap = Ledger::Gap::kNoAllocations;
    return ledger;
  }
  balance(ledger, context, occupancy, attribution);
  if (ledger.capacity_gpu_s && occupancy.models.size() > 1) ledger.by_model = models_of(occupancy);
  return ledger;
}

bool is_balanced_by_samples(const Ledger& ledger, const ClusterContext& context) {
  return context.table().is_from_labels && context.telemetry != nullptr && ledger.capacity_gpu_s &&
         !context.selection.filter.narrows();
}

void enter_readings(Ledger& ledger, const ClusterContext& context, const Join& join) {
  const bool is_by_samples = is_balanced_by_samples(ledger, context);
  if (!ledger.unobserved_gpu_s && !is_by_samples) return;
  TimeSplit total;
  for (const JobUse& use : join.jobs) total.add(use.split);
  for (const NodeUse& node : join.nodes) total.add(node.shared);
  ledger.has_readings = true;
  ledger.active_gpu_s = total.active_s();
  ledger.idle_gpu_s = total.idle_s();
  if (is_by_samples) {
    balance_by_samples(ledger, context, join, ledger.unobserved_gpu_s.value_or(0));
    return;
  }
  // The overlaps at hand-over were cut from the allocated time, and rounding leaves traces.
  const double allocated_gpu_s = *ledger.unobserved_gpu_s;
  ledger.active_gpu_s = least(ledger.active_gpu_s, allocated_gpu_s);
  ledger.idle_gpu_s = least(ledger.idle_gpu_s, allocated_gpu_s - ledger.active_gpu_s);
  const Maybe<> rest_gpu_s = allocated_gpu_s - ledger.active_gpu_s - ledger.idle_gpu_s;
  ledger.unobserved_gpu_s = rest_gpu_s < allocated_gpu_s * kRoundingShare ? 0.0 : rest_gpu_s;
}

}  // namespace gputally
