#include "tune/batch/cost_model.hpp"

#include <algorithm>
#include <cmath>

#include "tune/normal.hpp"

namespace gputally::batch {
namespace {

using tune::normal::chance_above;
using tune::normal::mean_above;

/// How far the curves may move in the course of a window, as `CurveBelief::loosen` counts.
constexpr double kDriftInWindow = 0.3;

/// The curve log(1 + (size / knee) ^ direction), for knees that lie normally about `centre`. That
/// and `spread` are in doublings from the default size.
CurvePrior knee_shapes(const Job& job, double direction, double centre, double spread) {
  CurvePrior prior;
  for (const std::int64_t size : job.sizes) prior.octaves.push_back(std::log2(size));
  for (int step = -4; step <= 4; ++step) {
    const double z = step / 2.0;
    const double knee = std::log2(job.default_size) + centre + (z * spread);
    CurvePrior::Shape& shape = prior.shapes.emplace_back();
    shape.weight = std::exp(-z * z / 2);
    for (const double octave : prior.octaves)
      shape.values.push_back(std::log1p(std::exp2(direction * (octave - knee))));
  }
  return prior;
}

/// Small batches all need about as many samples, and past a critical size they need ever more
/// (McCandlish and others, "An Empirical Model of Large-Batch Training", 2018).
CurvePrior prior_of_epochs(const Job& job) {
  CurvePrior prior = knee_shapes(job, 1, /*centre=*/3, /*spread=*/3.5);
  // A job whose runs differ much from each other is less regular from size to size too.
  for (const double noise : {0.02, 0.06, 0.14, 0.3}) {
    prior.textures.push_back({.bend = 0.08, .ripple = 0.01 + (0.4 * noise), .noise = noise});
    prior.textures.push_back({.bend = 0.8, .ripple = 0.05 + (0.4 * noise), .noise = noise});
  }
  return prior;
}

/// Each step has an overhead, which larger batches share among more samples until the GPU is full.
/// One that draws little of its highest power is far from that. `load` is the share that it drew.
CurvePrior prior_of_epoch_cost(const Job& job, Maybe<> load) {
  const double fullness = std::clamp((load.value_or(0.5) - 0.2) / 0.4, 0.0, 1.0);
  CurvePrior prior = knee_shapes(job, -1, std::lerp(1.0, -5.0, fullness), /*spread=*/2.5);
  for (const double noise : {0.005, 0.03, 0.12}) {
    prior.textures.push_back({.bend = 0.1, .ripple = 0.02, .noise = noise});
    prior.textures.push_back({.bend = 0.5, .ripple = 0.04, .noise = noise, .weight = 0.5});
  }
  return prior;
}

/// Of the next observation.
double spread_at(const CurveEstimate& curve, std::size_t size) {
  return std::sqrt(curve.covariance(size, size) + curve.noise_variance);
}

double surprise_at(const CurveEstimate& curve, std::size_t size, double value) {
  return (value - curve.mean[size]) / spread_at(curve, size);
}

struct Observation {
  double value = 0;
  double doubt = 0;
};

/// The observation that moves the mean and the variance as knowing only `bound` would.
Observation at_least(const CurveEstimate& curve, std::size_t size, double bound) {
  const double spread = spread_at(curve, size);
  const double z = surprise_at(curve, size, bound);
  const double expected = mean_above(z);
  const double removed = std::clamp(expected * (expected - z), 0.01, 1.0);
  return {.value = curve.mean[size] + (spread * expected / removed),
          .doubt = spread * spread * ((1 / removed) - 1)};
}

}  // namespace

bool ShiftAlarm::sounds_at(double surprise) {
  constexpr double kSlack = 0.75;
  constexpr double kThreshold = 6.5;
  // No one or two outliers can set it off.
  const double bounded = std::clamp(surprise, -3.0, 3.0);
  above_ = std::max(0.0, above_ + bounded - kSlack);
  below_ = std::max(0.0, below_ - bounded - kSlack);
  if (std::max(above_, below_) < kThreshold) return false;
  *this = {};
  return true;
}

CostModel::CostModel(const Job& job)
    : job_(job),
      epochs_(prior_of_epochs(job)),
      epoch_cost_(prior_of_epoch_cost(job, {})),
      tallies_(job.sizes.size()),
      lone_first_epoch_j_(job.sizes.size()) {}

void CostModel::learn(const Run& run) {
  const std::size_t size = job_.index_of(run.size);
  if (runs_ == 0)
    epoch_cost_ =
        CurveBelief(prior_of_epoch_cost(job_, run.energy_j / run.time_s / job_.max_power_w));
  if (job_.window > 0) {
    const double share = kDriftInWindow / static_cast<double>(job_.window);
    epochs_.loosen(share);
    epoch_cost_.loosen(share);
  }
  learn_epoch_cost(size, run);
  learn_epochs(size, run);

  ++runs_;
  has_just_failed_ = run.outcome != Outcome::kReached;
  ++tallies_[size].runs;
  if (run.outcome == Outcome::kReached) {
    ++successes_;
    tallies_[size].has_reached = true;
  }
  find_least_cost();
}

void CostModel::rule_out(std::size_t size) {
  tallies_[size].has_reached = false;
  find_least_cost();
}

double CostModel::expected_cost_j(std::size_t size) const {
  const CurveEstimate& epochs = log_epochs();
  const CurveEstimate& cost = log_epoch_cost();
  const double variance =
      epochs.covariance(size, size) + epochs.noise_variance + cost.covariance(size, size);
  return std::exp(epochs.mean[size] + cost.mean[size] + (variance / 2));
}

double CostModel::first_visit_cost_j(std::size_t size) const {
  if (is_tried(size)) return 0;
  return epoch_cost_j(size) * std::max(0.0, std::expm1(log_first_epoch_ratio()));
}

std::optional<std::size_t> CostModel::best(const std::vector<std::size_t>& sizes) const {
  std::optional<std::size_t> cheapest;
  for (const std::size_t size : sizes) {
    if (!tallies_[size].has_reached) continue;
    if (!cheapest || expected_cost_j(size) < expected_cost_j(*cheapest)) cheapest = size;
  }
  return cheapest;
}

bool CostModel::could_undercut(std::size_t size, std::size_t rival) const {
  double gap = 0;
  double variance = 0;
  for (const CurveEstimate* curve : {&log_epochs(), &log_epoch_cost()}) {
    const Covariance& covariance = curve->covariance;
    gap += curve->mean[size] - curve->mean[rival];
    variance += covariance(size, size) + covariance(rival, rival) - (2 * covariance(size, rival));
  }
  return gap <= 0 || gap < 3.5 * std::sqrt(variance);
}

double CostModel::epoch_cost_j(std::size_t size) const {
  return std::exp(log_epoch_cost().mean[size]);
}

double CostModel::epoch_cost_j(const Run& run) const {
  const double mean_j = *run.cost_j / static_cast<double>(run.epochs);
  if (run.later_epoch_cost_j() > 0.0) return *run.later_epoch_cost_j();
  if (is_tried(job_.index_of(run.size))) return mean_j;
  return mean_j / (1 + (std::expm1(log_first_epoch_ratio()) / static_cast<double>(run.epochs)));
}

double CostModel::chance_of_more(std::size_t size, std::int64_t epochs) const {
  // Some runs take far longer than their fellows, and some never arrive.
  const double never = (static_cast<double>(dead_ends_) + 0.2) / (static_cast<double>(runs_) + 5);
  constexpr double kStragglers = 0.1;
  constexpr double kStragglersSpread = 0.4;
  const double beyond = std::log(static_cast<double>(epochs) + 0.5) - log_epochs().mean[size];
  const double spread = spread_at(log_epochs(), size);
  const double late = ((1 - kStragglers) * chance_above(beyond / spread)) +
                      (kStragglers * chance_above(beyond / std::hypot(spread, kStragglersSpread)));
  return never + ((1 - never) * late);
}

void CostModel::learn_epoch_cost(std::size_t size, const Run& run) {
  Tally& tally = tallies_[size];
  const auto epochs = static_cast<double>(run.epochs);
  // Later runs count whole, since what it costs to start them is a part of the size's cost.
  const double epoch_j = tally.runs > 0 ? *run.cost_j / epochs : epoch_cost_j(run);
  const double value = std::log(epoch_j);

  if (tally.runs == 0 && !(run.later_epoch_cost_j() > 0.0)) {
    if (run.epochs == 1) lone_first_epoch_j_[size] = run.cost_j;
    // How much dearer the first epoch is differs between sizes, and may not be known at all.
    const double doubt = first_epoch_count_ == 0 ? 0.1 : log_first_epoch_ratio() * 0.4;
    epoch_cost_.observe(size, value, std::pow(doubt / epochs, 2));
    return;
  }
  if (!tally.is_timed) {
    if (const Maybe<> first_j =
            tally.runs == 0 ? run.first_epoch_cost_j : lone_first_epoch_j_[size]) {
      first_epoch_sum_ += std::log(*first_j) - value;
      ++first_epoch_count_;
    }
  } else if (epoch_cost_alarm_.sounds_at(surprise_at(log_epoch_cost(), size, value))) {
    epoch_cost_.start_afresh();
  }
  tally.is_timed = true;
  epoch_cost_.observe(size, value);
}

void CostModel::learn_epochs(std::size_t size, const Run& run) {
  const auto epochs = static_cast<double>(run.epochs);
  Observation observed{.value = std::log(epochs)};
  if (run.outcome != Outcome::kReached) {
    // One that was dropped for its price says only that it had not arrived yet. A real failure
    // stands for at least its own epochs and those of a new start.
    const bool has_failed = run.outcome == Outcome::kMissed || is_overdue(size, run.epochs);
    const double more = has_failed ? (least_cost_j_ / epoch_cost_j(run)).value_or(epochs) : 0.5;
    const double bound = std::log(epochs + more);
    if (has_failed && tallies_[size].has_reached) ++dead_ends_;
    observed = runs_ == 0 ? Observation{.value = bound} : at_least(log_epochs(), size, bound);
  }
  if (is_tried(size) && epochs_alarm_.sounds_at(surprise_at(log_epochs(), size, observed.value)))
    epochs_.start_afresh();
  epochs_.observe(size, observed.value, observed.doubt);
}

void CostModel::find_least_cost() {
  least_cost_j_ = {};
  for (std::size_t size = 0; size < tallies_.size(); ++size)
    if (tallies_[size].has_reached) least_cost_j_ = least(least_cost_j_, expected_cost_j(size));
}

double CostModel::log_first_epoch_ratio() const {
  return first_epoch_count_ == 0 ? 0 : first_epoch_sum_ / first_epoch_count_;
}

}  // namespace gputally::batch
