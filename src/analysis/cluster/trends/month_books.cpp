#include "analysis/cluster/trends/month_books.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "analysis/cluster/job_times.hpp"
#include "analysis/cluster/prefetched.hpp"
#include "analysis/cluster/telemetry/sightings.hpp"

namespace gputally {
namespace {

using ByMonth = std::vector<double>;

/// Scales the months to the ledger's figure, from which hand-overs and rounding have been cut.
void enter_in_books(std::vector<MonthBook>& books, Maybe<> MonthBook::* figure,
                    const ByMonth& gpu_s, Maybe<> total_gpu_s) {
  const double sum_gpu_s = std::accumulate(gpu_s.begin(), gpu_s.end(), 0.0);
  const Maybe<> factor = sum_gpu_s > 0 ? total_gpu_s / sum_gpu_s : total_gpu_s * 0.0;
  for (std::size_t i = 0; i < books.size(); ++i) books[i].*figure = gpu_s[i] * factor;
}

/// The months, cut where the ledger's periods begin and end.
class AccountedMonths {
 public:
  AccountedMonths(const Timeline& months, std::span<const Period> accounted)
      : months_(months), accounted_(accounted), cells_(edges_s()) {}

  [[nodiscard]] const Timeline& cells() const { return cells_; }

  /// Leaves out what lies outside the ledger's periods.
  [[nodiscard]] ByMonth accounted(const GpuSeconds& sums) const {
    std::vector<double> gpu_s = sums.by_cell();
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      if (!includes(accounted_, cells_[i].begin_s)) gpu_s[i] = 0;
    }
    return by_month(gpu_s);
  }
  [[nodiscard]] ByMonth whole(const GpuSeconds& sums) const { return by_month(sums.by_cell()); }

 private:
  [[nodiscard]] std::vector<double> edges_s() const {
    std::vector<double> edges_s{months_.span().end_s};
    for (std::size_t i = 0; i < months_.size(); ++i) edges_s.push_back(months_[i].begin_s);
    for (const Period period : accounted_)
      edges_s.insert(edges_s.end(), {period.begin_s, period.end_s});
    return edges_s;
  }

  [[nodiscard]] ByMonth by_month(const std::vector<double>& cell_gpu_s) const {
    ByMonth gpu_s(months_.size());
    for (std::size_t i = 0; i < cells_.size(); ++i)
      gpu_s[months_.cell_of(cells_[i].begin_s)] += cell_gpu_s[i];
    return gpu_s;
  }

  const Timeline& months_;
  std::span<const Period> accounted_;
  Timeline cells_;
};

/// Enters what the job records show, and returns the time allocated in the ledger's periods.
ByMonth enter_runs(std::vector<MonthBook>& books, const Selection& selection,
                   const Timeline& months, const AccountedMonths& cut) {
  struct Counts {
    int runs = 0;
    std::array<int, MonthBook::kFieldCount> with_field{};
  };
  std::vector<Counts> counts(books.size());
  GpuSeconds held(cut.cells());
  GpuSeconds unfinished(cut.cells());
  const Period window =
      common_part(months.span(), between(selection.filter.since_s, selection.filter.until_s));
  for (const GpuAttempt& attempt : prefetched(selection.gpu_attempts)) {
    const Job& job = *attempt.job;
    const Period run = common_part(run_of(job).value_or(Period{}), window);
    if (run.length_s() <= 0) continue;
    held.add(run, *job.gpus);
    if (is_unfinished(job.state)) unfinished.add(run, *job.gpus);
    Counts& count = counts[months.cell_of(run.begin_s)];
    ++count.runs;
    const std::array has_field{job.state != State::kUnknown, job.user != kNoSymbol,
                               job.name != kNoSymbol, job.nodes != kNoSymbol};
    for (std::size_t i = 0; i < has_field.size(); ++i) count.with_field[i] += has_field[i] ? 1 : 0;
  }

  const ByMonth held_gpu_s = cut.whole(held);
  const ByMonth unfinished_gpu_s = cut.whole(unfinished);
  for (std::size_t i = 0; i < books.size(); ++i) {
    books[i].held_gpu_s = held_gpu_s[i];
    books[i].unfinished_gpu_s = unfinished_gpu_s[i];
    std::ranges::transform(counts[i].with_field, books[i].field_shares.begin(), [&](double runs) {
      return Maybe<>(runs) / static_cast<double>(counts[i].runs);
    });
  }
  return cut.accounted(held);
}

/// Observed time by month.
struct MonthReadings {
  explicit MonthReadings(const Timeline& timeline)
      : months(timeline), active_gpu_s(timeline.size()), idle_gpu_s(timeline.size()) {}

  void add(const Sighting& seen) {
    spread_over(months, seen.period, seen.active_gpu_s, active_gpu_s);
    spread_over(months, seen.period, seen.idle_gpu_s, idle_gpu_s);
  }
  [[nodiscard]] double gpu_s(std::size_t month) const {
    return active_gpu_s[month] + idle_gpu_s[month];
  }

  const Timeline& months;
  ByMonth active_gpu_s;
  ByMonth idle_gpu_s;
};

}  // namespace

void spread_over(const Timeline& months, Period when, double gpu_s, std::vector<double>& sums) {
  const Period span = months.span();
  std::size_t month = months.cell_of(std::clamp(when.begin_s, span.begin_s, span.end_s));
  double rest_gpu_s = gpu_s;
  for (; month + 1 < months.size() && when.end_s > months[month].end_s; ++month) {
    const double part_gpu_s = gpu_s * common_part(when, months[month]).length_s() / when.length_s();
    sums[month] += part_gpu_s;
    rest_gpu_s -= part_gpu_s;
  }
  sums[month] += rest_gpu_s;
}

std::vector<MonthBook> keep_month_books(const ClusterContext& context, const MonthGrid& grid,
                                        const Coverage& coverage, const Join& join,
                                        const Ledger& ledger) {
  const Timeline& months = grid.months;
  std::vector<MonthBook> books;
  books.reserve(months.size());
  for (std::size_t i = 0; i < months.size(); ++i) {
    books.push_back({.month = grid.names[i],
                     .covered_share = grid.covered_share(i, coverage),
                     .is_accounted = !common_parts(coverage.accounted, months[i]).empty()});
  }
  const AccountedMonths cut(months, coverage.accounted);
  const ByMonth allocated = enter_runs(books, context.selection, months, cut);
  GpuSeconds capacity(cut.cells());
  for (const GpuPool& pool : context.site.pools)
    capacity.add(between(pool.from_s, pool.until_s), pool.gpus);
  enter_in_books(books, &MonthBook::capacity_gpu_s, cut.accounted(capacity), ledger.capacity_gpu_s);

  MonthReadings sampled(months);
  MonthReadings modelled(months);
  MonthReadings shared(months);
  MonthReadings unheld(months);
  for (const JobUse& use : join.jobs) {
    for (const Sighting& seen : sightings_of(use, join.periods))
      (use.basis == Basis::kModelled ? modelled : sampled).add(seen);
  }
  for (const NodeUse& node : join.nodes) {
    for (const Sighting& seen : node.shared_sightings) shared.add(seen);
    for (const Sighting& seen : node.unheld_sightings) unheld.add(seen);
  }
  const auto enter = [&](Maybe<> MonthBook::* figure, Maybe<> total_gpu_s, const auto& gpu_s_of) {
    ByMonth gpu_s(books.size());
    for (std::size_t i = 0; i < books.size(); ++i) gpu_s[i] = *greatest(0.0, gpu_s_of(i));
    enter_in_books(books, figure, gpu_s, total_gpu_s);
  };
  // Without a job export, only a sample shows that a GPU was free. All the rest is unobserved.
  const bool is_by_samples = is_balanced_by_samples(ledger, context);
  enter(&MonthBook::active_gpu_s, ledger.active_gpu_s, [&](std::size_t i) {
    return sampled.active_gpu_s[i] + modelled.active_gpu_s[i] + shared.active_gpu_s[i];
  });
  enter(&MonthBook::idle_gpu_s, ledger.idle_gpu_s, [&](std::size_t i) {
    return sampled.idle_gpu_s[i] + modelled.idle_gpu_s[i] + shared.idle_gpu_s[i];
  });
  enter(&MonthBook::allocated_gpu_s, ledger.allocated_gpu_s(),
        [&](std::size_t i) { return allocated[i] + (is_by_samples ? shared.gpu_s(i) : 0); });
  enter(&MonthBook::unallocated_gpu_s, ledger.unallocated_gpu_s, [&](std::size_t i) {
    const Maybe<> rest_gpu_s = books[i].capacity_gpu_s - books[i].allocated_gpu_s;
    return is_by_samples ? least(unheld.gpu_s(i), rest_gpu_s) : rest_gpu_s;
  });
  enter(&MonthBook::unobserved_gpu_s, ledger.unobserved_gpu_s, [&](std::size_t i) {
    const MonthBook& book = books[i];
    return (is_by_samples ? book.capacity_gpu_s - book.unallocated_gpu_s.value_or(0)
                          : book.allocated_gpu_s) -
           book.observed_gpu_s();
  });
  for (std::size_t i = 0; i < books.size(); ++i) {
    books[i].attributed_gpu_s = sampled.gpu_s(i) + modelled.gpu_s(i);
    books[i].modelled_gpu_s = modelled.gpu_s(i);
  }
  return books;
}

}  // namespace gputally
