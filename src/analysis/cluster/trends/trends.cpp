#include "analysis/cluster/trends/trends.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace gputally {
namespace {

using Doubt = WasteTrend::Doubt;
using BookFigure = std::function<Maybe<>(const MonthBook&)>;

constexpr double kLeastCoveredShare = 0.9;
constexpr double kLeastObservedShare = 0.5;
/// How these jobs will end is not known yet, and it is the long ones that time out.
constexpr double kMostUnfinishedShare = 0.05;
/// How far a month's evidence may fall short of the best month's, as a share of its time or runs.
constexpr double kMostShortfall = 0.15;

bool is_whole_month(const MonthBook& book) { return book.covered_share >= kLeastCoveredShare; }

/// Tells the months that have clearly less of some evidence than the best whole month has.
class Yardstick {
 public:
  Yardstick(std::span<const MonthBook> books, BookFigure share_of)
      : share_of_(std::move(share_of)) {
    for (const MonthBook& book : books) {
      if (is_whole_month(book)) best_ = greatest(best_, share_of_(book));
    }
  }

  [[nodiscard]] bool finds_short(const MonthBook& book) const {
    return share_of_(book) < best_ - kMostShortfall;
  }

 private:
  BookFigure share_of_;
  Maybe<> best_;
};

/// What a kind of waste is measured against.
struct Measure {
  /// The time in which it could have been seen.
  BookFigure base_gpu_s;
  Maybe<> (*allocated_gpu_s)(const MonthBook&) = nullptr;
  std::function<Doubt(const MonthBook&)> doubt;
};

Measure by_records(std::span<const MonthBook> books) {
  std::vector<Yardstick> fields;
  fields.reserve(MonthBook::kFieldCount);
  for (std::size_t i = 0; i < MonthBook::kFieldCount; ++i)
    fields.emplace_back(books, [i](const MonthBook& book) { return book.field_shares.at(i); });
  const auto doubt = [fields](const MonthBook& book) {
    if (book.held_gpu_s == 0) return Doubt::kNothingHeld;
    if (book.unfinished_gpu_s > book.held_gpu_s * kMostUnfinishedShare)
      return Doubt::kUnfinishedJobs;
    const auto finds_short = [&](const Yardstick& field) { return field.finds_short(book); };
    return std::ranges::any_of(fields, finds_short) ? Doubt::kPoorerRecords : Doubt::kNone;
  };
  // These findings count runs outside the ledger's period too.
  const auto held = [](const MonthBook& book) { return Maybe<>(book.held_gpu_s); };
  return {.base_gpu_s = held, .allocated_gpu_s = held, .doubt = doubt};
}

Measure by_telemetry(std::span<const MonthBook> books, const BookFigure& base_gpu_s) {
  const auto share_seen = [=](const MonthBook& book) { return book.share_seen(base_gpu_s(book)); };
  const Yardstick seen(books, share_seen);
  const Yardstick sampled(books, [=](const MonthBook& book) {
    return share_seen(book) >= kLeastObservedShare ? 1.0 - (book.modelled_gpu_s / base_gpu_s(book))
                                                   : Maybe<>{};
  });
  const auto doubt = [=](const MonthBook& book) {
    if (!share_seen(book)) return Doubt::kNothingHeld;
    if (share_seen(book) < kLeastObservedShare || seen.finds_short(book))
      return Doubt::kLittleTelemetry;
    return sampled.finds_short(book) ? Doubt::kModelled : Doubt::kNone;
  };
  return {.base_gpu_s = base_gpu_s,
          .allocated_gpu_s = [](const MonthBook& book) { return book.allocated_gpu_s; },
          .doubt = doubt};
}

/// Fills in all but the months' hours.
void judge(WasteTrend& trend, std::span<const MonthBook> books, const Measure& measure) {
  std::optional<std::size_t> previous;
  for (std::size_t i = 0; i < books.size(); ++i) {
    const MonthBook& book = books[i];
    WasteTrend::Month& month = trend.months[i];
    const Maybe<> base_gpu_s = measure.base_gpu_s(book);
    if (trend.rests_on_telemetry && base_gpu_s == 0.0 && month.gpu_s == 0.0) month.gpu_s = {};
    month.allocated_share = month.gpu_s / measure.allocated_gpu_s(book);
    month.doubt = is_whole_month(book) ? measure.doubt(book) : Doubt::kPartlyCovered;
    if (month.doubt != Doubt::kNone) continue;
    month.share = month.gpu_s / base_gpu_s;
    month.previous = std::exchange(previous, i);
  }
}

WasteTrend placed_in(const Timeline& months, const Stakes& stakes) {
  WasteTrend trend{.id = stakes.finding, .rests_on_telemetry = stakes.rests_on_telemetry};
  std::vector<double> sums(months.size());
  for (const Stake& stake : stakes.parts) {
    if (stake.when) {
      spread_over(months, *stake.when, stake.gpu_s, sums);
    } else {
      trend.undated_gpu_s += stake.gpu_s;
    }
  }
  for (const double gpu_s : sums) trend.months.push_back({.gpu_s = gpu_s});
  return trend;
}

Trends without_blank_months(Trends all) {
  Trends kept{.waste = all.waste};
  for (WasteTrend& trend : kept.waste) trend.months.clear();
  for (std::size_t i = 0; i < all.books.size(); ++i) {
    const MonthBook& book = all.books[i];
    const auto has_hours = [i](const WasteTrend& trend) { return trend.months[i].gpu_s > 0.0; };
    const bool has_time =
        book.covered_share > 0 || book.capacity_gpu_s > 0.0 || book.allocated_gpu_s > 0.0;
    if (!has_time && std::ranges::none_of(all.waste, has_hours)) continue;
    kept.books.push_back(book);
    for (std::size_t k = 0; k < all.waste.size(); ++k)
      kept.waste[k].months.push_back(all.waste[k].months[i]);
  }
  return kept;
}

}  // namespace

Trends follow_trends(const ClusterContext& context, const Coverage& coverage, const Join& join,
                     const Ledger& ledger, std::span<const Finding> findings,
                     std::span<const Stakes> stakes) {
  const std::optional<MonthGrid> grid = month_grid_of(context, coverage);
  if (!grid || coverage.accounted.empty()) return {};
  Trends trends{.books = keep_month_books(context, *grid, coverage, join, ledger)};
  const bool has_idle = ledger.active_gpu_s + ledger.idle_gpu_s > 0.0;
  if (has_idle) {
    WasteTrend& idle = trends.waste.emplace_back("idle", true);
    for (const MonthBook& book : trends.books) idle.months.push_back({.gpu_s = book.idle_gpu_s});
  }
  for (const Finding& finding : findings) {
    const auto own = std::ranges::find(stakes, finding.id, &Stakes::finding);
    if (finding.gpu_hours > 0 && own != stakes.end())
      trends.waste.push_back(placed_in(grid->months, *own));
  }
  trends = without_blank_months(std::move(trends));

  const Measure records = by_records(trends.books);
  const Measure observed = by_telemetry(trends.books, &MonthBook::observed_gpu_s);
  // No finding is made of time on a node where no one knows whose GPU was whose.
  const Measure attributed = by_telemetry(trends.books, &MonthBook::attributed_gpu_s);
  for (WasteTrend& trend : trends.waste) {
    const Measure& of_finding = trend.rests_on_telemetry ? attributed : records;
    judge(trend, trends.books, trend.id == "idle" ? observed : of_finding);
  }
  return trends;
}

}  // namespace gputally
