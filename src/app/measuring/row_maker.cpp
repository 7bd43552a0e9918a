#include "app/measuring/row_maker.hpp"

#include <algorithm>
#include <array>

namespace gputally {
namespace {

using recording::kMetrics;
using recording::Row;

static_assert(kMetrics.front() == Metric::kPower);

/// Rows are stamped to the millisecond, and no two may share one.
constexpr double kShortestStepS = 0.002;
/// Rounding leaves this much in a difference of totals.
constexpr double kNoTimeS = 1e-6;

}  // namespace

void RowMaker::add(const meter::Sample& sample) {
  samples_.push_back(sample);
  if (sample.totals_monotonic_s > (marks_.empty() ? plan_.begin_s : marks_.back().time_s))
    marks_.push_back({.time_s = sample.totals_monotonic_s, .totals = sample.totals});
}

void RowMaker::begin(const meter::Totals& totals) {
  marks_.push_front({.time_s = plan_.begin_s, .totals = totals});
  has_begun_ = true;
}

meter::Totals RowMaker::totals_at(double time_s) const {
  const auto after = std::ranges::lower_bound(marks_, time_s, {}, &Mark::time_s);
  if (after == marks_.begin()) return after->totals;
  const Mark& before = *(after - 1);
  return before.totals.plus(after->totals.plus(before.totals, -1),
                            (time_s - before.time_s) / (after->time_s - before.time_s));
}

void RowMaker::take_readings(double until_s, Row& row) {
  std::array<double, kMetrics.size()> counts{};
  for (; !samples_.empty() && samples_.front().monotonic_s < until_s; samples_.pop_front()) {
    for (std::size_t column = 1; column < kMetrics.size(); ++column) {
      const Maybe<> reading = samples_.front()[kMetrics[column]];
      if (!reading) continue;
      Maybe<>& value = row.values[column];
      const double so_far = value.value_or(0);
      value = kMetrics[column] == Metric::kMemoryUsed
                  ? greatest(value, reading)
                  : so_far + ((*reading - so_far) / ++counts[column]);
    }
  }
}

Row RowMaker::close_step(double end_s) {
  const meter::Totals used = totals_at(end_s).plus(totals_at(step_begin_s_), -1);
  Step step{.length_s = end_s - step_begin_s_};
  if (used.unobserved_s < kNoTimeS) step.energy_j = used.energy_j * plan_.share;

  Row row{.unix_s = step_begin_s_ + plan_.unix_offset_s};
  const Step before = last_step_.value_or(Step{});
  row.values.front() = ((before.energy_j + step.energy_j) / (before.length_s + step.length_s))
                           .or_else(step.energy_j / step.length_s)
                           .or_else(before.energy_j / before.length_s);
  if (row.values.front()) row.energy_j = energy_j_;
  take_readings(end_s, row);

  energy_j_ += used.energy_j * plan_.share;
  step_begin_s_ = end_s;
  last_step_ = step;
  while (marks_.size() > 1 && marks_[1].time_s <= end_s) marks_.pop_front();
  return last_row_ = row;
}

std::vector<Row> RowMaker::take(double until_s) {
  std::vector<Row> rows;
  if (!has_begun_) return rows;
  until_s = std::min(until_s, marks_.back().time_s);
  // The last step takes in what is left, so that it is never so short that the others seem gaps.
  while (step_begin_s_ + (1.5 * plan_.step_s) <= until_s)
    rows.push_back(close_step(step_begin_s_ + plan_.step_s));
  return rows;
}

std::vector<Row> RowMaker::finish(double end_s, const std::optional<meter::Totals>& totals) {
  if (!has_begun_) return {};
  if (totals) {
    while (marks_.size() > 1 && marks_.back().time_s >= end_s) marks_.pop_back();
    marks_.push_back({.time_s = end_s, .totals = *totals});
  }
  std::vector<Row> rows = take(end_s);
  end_s = std::min(end_s, marks_.back().time_s);
  if (end_s - step_begin_s_ >= kShortestStepS) rows.push_back(close_step(end_s));
  if (!last_step_) return rows;

  Row& last = rows.emplace_back(last_row_);
  last.unix_s = step_begin_s_ + plan_.unix_offset_s;
  last.values.front() = last_step_->energy_j / last_step_->length_s;
  last.energy_j = last.values.front() ? energy_j_ : Maybe<>{};
  return rows;
}

}  // namespace gputally
