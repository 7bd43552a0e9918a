#include "model/slurm_site.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace gputally {
namespace {

PeriodSet all_times_but(const PeriodSet& times) {
  constexpr double kEndless = std::numeric_limits<double>::infinity();
  return PeriodSet({.begin_s = -kEndless, .end_s = kEndless}).without(times);
}

/// Of pools or outages.
template <typename Dated>
std::vector<Dated> pieces_during(const std::vector<Dated>& all, const PeriodSet& times) {
  std::vector<Dated> pieces;
  for (const Dated& whole : all) {
    const PeriodSet parts = times.within({.begin_s = *whole.from_s, .end_s = *whole.until_s});
    for (const Period part : parts.periods()) {
      Dated& piece = pieces.emplace_back(whole);
      piece.from_s = part.begin_s;
      piece.until_s = part.end_s;
    }
  }
  return pieces;
}

PeriodSet times_of_pools(const std::vector<GpuPool>& pools) {
  PeriodSet times;
  for (const GpuPool& pool : pools) times.add({.begin_s = *pool.from_s, .end_s = *pool.until_s});
  return times;
}

bool are_equal_but_for_dates(const GpuPool& a, const GpuPool& b) {
  return a.gpus == b.gpus && a.model == b.model && a.nodes == b.nodes &&
         a.cpus_per_node.value_or(0) == b.cpus_per_node.value_or(0) &&
         a.memory_mib_per_node.value_or(0) == b.memory_mib_per_node.value_or(0);
}

}  // namespace

void PeriodSet::add(Period period) {
  if (period.end_s <= period.begin_s) return;
  const auto first = std::ranges::lower_bound(periods_, period.begin_s, {}, &Period::end_s);
  const auto last = std::ranges::upper_bound(periods_, period.end_s, {}, &Period::begin_s);
  if (first != last) {
    period.begin_s = std::min(period.begin_s, first->begin_s);
    period.end_s = std::max(period.end_s, std::prev(last)->end_s);
  }
  periods_.insert(periods_.erase(first, last), period);
}

void PeriodSet::add(const PeriodSet& other) {
  for (const Period period : other.periods_) add(period);
}

PeriodSet PeriodSet::without(const PeriodSet& other) const {
  PeriodSet left;
  for (Period rest : periods_) {
    const PeriodSet holes = other.within(rest);
    for (const Period hole : holes.periods_) {
      left.add({.begin_s = rest.begin_s, .end_s = hole.begin_s});
      rest.begin_s = hole.end_s;
    }
    left.add(rest);
  }
  return left;
}

PeriodSet PeriodSet::within(Period window) const {
  PeriodSet parts;
  for (const Period period : periods_) {
    parts.add({.begin_s = std::max(period.begin_s, window.begin_s),
               .end_s = std::min(period.end_s, window.end_s)});
  }
  return parts;
}

void SlurmSite::add(GpuPool pool) {
  for (GpuPool& known : pools) {
    const bool adjoins = known.until_s == pool.from_s || known.from_s == pool.until_s;
    if (!adjoins || !are_equal_but_for_dates(known, pool)) continue;
    known.from_s = least(known.from_s, pool.from_s);
    known.until_s = greatest(known.until_s, pool.until_s);
    return;
  }
  pools.push_back(std::move(pool));
}

void SlurmSite::update(const SlurmSite& later) {
  PeriodSet renewed = times_of_pools(later.pools).without(times_of_pools(pools));
  renewed.add(later.with_events.without(with_events));
  pools = pieces_during(pools, all_times_but(renewed));
  for (GpuPool& pool : pieces_during(later.pools, renewed)) add(std::move(pool));

  outages = pieces_during(outages, all_times_but(later.with_events));
  for (Outage& outage : pieces_during(later.outages, later.with_events))
    outages.push_back(std::move(outage));

  asked.add(later.asked);
  with_all_jobs.add(later.with_all_jobs);
  with_events.add(later.with_events);
}

}  // namespace gputally
