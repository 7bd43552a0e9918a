#include "tune/power/chase.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/time.hpp"
#include "tune/power/statistics.hpp"

namespace gputally::tune::power {
namespace {

constexpr double kLearnedPastS = 14 * kDay;
constexpr double kShortestPeriodS = 5 * kMinute;
/// A provider may publish a period's rate so many periods late.
constexpr std::int64_t kLatePeriods = 3;
constexpr std::size_t kReportedPeriods = 10'000;

}  // namespace

Chase::Chase(RateLookup rates, bool sees_present)
    : rates_(std::move(rates)), sees_present_(sees_present) {}

void Chase::use(std::vector<Gear> gears) {
  gears_ = std::move(gears);
  last_unix_s_ = std::nullopt;
}

bool Chase::find_periods(double now_unix_s) {
  const std::vector<RateStep> steps = rates_(now_unix_s - kLearnedPastS, now_unix_s + kHour);
  if (steps.empty()) return false;
  // The last may have been cut short.
  std::vector<double> lengths_s(std::max<std::size_t>(steps.size() - 1, 1));
  for (std::size_t i = 0; i < lengths_s.size(); ++i)
    lengths_s[i] = steps[i].end_unix_s - steps[i].begin_unix_s;
  const double usual_s = std::clamp(quantile(lengths_s, 0.5), kShortestPeriodS, kHour);
  const double in_day = std::round(kDay / usual_s);
  period_s_ = kDay / in_day;
  phase_s_ = std::fmod(steps.back().begin_unix_s, period_s_);
  forecaster_.emplace(static_cast<std::size_t>(in_day));
  unobserved_ = period_at(steps.front().begin_unix_s);
  return true;
}

std::int64_t Chase::period_at(double unix_s) const {
  // A period's own beginning must not round into the one before.
  return static_cast<std::int64_t>(std::floor((unix_s - phase_s_ + 1e-3) / period_s_));
}

double Chase::begin_of(std::int64_t period) const {
  return phase_s_ + (static_cast<double>(period) * period_s_);
}

Maybe<> Chase::period_end_unix_s() const {
  return spells_.empty() ? Maybe<>{} : begin_of(spells_.back().period + 1);
}

Maybe<> Chase::rate_in(std::int64_t period) const {
  double sum = 0;
  double known_s = 0;
  for (const RateStep& step : rates_(begin_of(period), begin_of(period + 1))) {
    sum += step.per_kwh * (step.end_unix_s - step.begin_unix_s);
    known_s += step.end_unix_s - step.begin_unix_s;
  }
  return known_s >= period_s_ / 2 ? sum / known_s : Maybe<>{};
}

void Chase::observe_before(std::int64_t period) {
  for (; unobserved_ < period; ++unobserved_) {
    const Maybe<> rate = rate_in(unobserved_);
    if (!rate && period - unobserved_ <= kLatePeriods && !rate_in(period - 1)) return;
    forecaster_->observe(rate);
    const auto spell = std::ranges::lower_bound(spells_, unobserved_, {}, &Spell::period);
    if (spell != spells_.end() && spell->period == unobserved_) spell->actual = rate;
  }
}

void Chase::open(std::int64_t period) {
  if (!spells_.empty() && spells_.back().period >= period) return;
  observe_before(period);
  const Maybe<> naive = forecaster_->last();
  spells_.push_back({.period = period,
                     .limit_w = gear_.limit_w,
                     .forecast = unobserved_ == period ? forecaster_->forecast() : naive,
                     .naive = naive});
}

void Chase::run_until(double unix_s) {
  for (double from_s = *last_unix_s_; from_s < unix_s;) {
    open(period_at(from_s));
    const double to_s = std::min(unix_s, *period_end_unix_s());
    Spell& spell = spells_.back();
    spell.time_s += to_s - from_s;
    spell.energy_s += (to_s - from_s) * gear_.power;
    spell.work_s += (to_s - from_s) * gear_.speed;
    slack_s_ += (to_s - from_s) * gear_.slack;
    from_s = to_s;
  }
}

double Chase::limit_w(double now_unix_s) {
  // Without a rate, the best is what is best for a constant one.
  if (!forecaster_ && !find_periods(now_unix_s)) return gear_for(gears_, 1, {}, 0, 0).limit_w;

  const Maybe<> before_s = last_unix_s_;
  const double now_s = *greatest(now_unix_s, before_s);
  if (before_s) run_until(now_s);
  last_unix_s_ = now_s;
  const std::int64_t period = period_at(now_s);
  open(period);
  if (before_s && period_at(*before_s) == period) return gear_.limit_w;

  Spell& spell = spells_.back();
  const Maybe<> rate = sees_present_ ? rate_in(period).or_else(spell.forecast) : spell.forecast;
  has_rate_ = rate || rate_in(period);
  // The gear holds until the first call after the period, and calls may be far apart.
  const double holds_s = *period_end_unix_s() - now_s + (2 * (now_s - before_s)).value_or(0);
  const double spare_now = slack_s_ / std::max(holds_s, 1.0);
  gear_ = rate ? gear_for(gears_, *rate, forecaster_->last_day(), slack_s_ / kDay, spare_now)
               : gear_for(gears_, 1, {}, 0, std::min(spare_now, 0.0));
  spell.limit_w = gear_.limit_w;
  return gear_.limit_w;
}

ChaseReport Chase::report() const {
  ChaseReport report;
  Spell all;
  Spell rated;
  double charge = 0;
  double baseline_charge = 0;
  double error = 0;
  double naive_error = 0;
  for (const Spell& spell : spells_) {
    if (spell.time_s <= 0) continue;
    const Maybe<> actual = spell.period < unobserved_ ? spell.actual : rate_in(spell.period);
    all.time_s += spell.time_s;
    all.energy_s += spell.energy_s;
    all.work_s += spell.work_s;
    if (actual) {
      rated.time_s += spell.time_s;
      rated.work_s += spell.work_s;
      charge += *actual * spell.energy_s;
      baseline_charge += *actual * spell.time_s;
    }
    if (actual && spell.forecast) {
      ++report.forecast.forecasts;
      error += std::abs(*actual - *spell.forecast);
      naive_error += std::abs(*actual - *spell.naive);
    }
    if (std::cmp_greater(spells_.back().period - spell.period, kReportedPeriods - 1)) continue;
    report.periods.push_back({.begin_unix_s = begin_of(spell.period),
                              .end_unix_s = begin_of(spell.period + 1),
                              .forecast_per_kwh = spell.forecast.to_optional(),
                              .actual_per_kwh = actual.to_optional(),
                              .limit_w = spell.limit_w});
  }
  const auto forecasts = static_cast<double>(report.forecast.forecasts);
  report.forecast.error_per_kwh = (Maybe(error) / forecasts).to_optional();
  report.forecast.naive_error_per_kwh = (Maybe(naive_error) / forecasts).to_optional();
  report.slowdown = ((Maybe(all.time_s) / all.work_s) - 1.0).to_optional();
  report.energy_saving = (1.0 - (Maybe(all.energy_s) / all.work_s)).to_optional();
  if (baseline_charge > 0)
    report.charge_saving = 1 - ((charge / rated.work_s) / (baseline_charge / rated.time_s));
  return report;
}

}  // namespace gputally::tune::power
