#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <gputally/error.hpp>
#include <gputally/rates.hpp>

/// Choosing a power limit from measurements. Nothing here touches a GPU.
namespace gputally {

enum class PowerGoal : std::uint8_t {
  kEnergy,
  kTime,
  kCost,      ///< Zeus's: eta × energy + (1 − eta) × the highest limit × GPUs × time.
  kSlowdown,  ///< The least energy within `max_slowdown`.
};

/// `energy`, `time`, `cost` or `slowdown`.
std::string_view name_of(PowerGoal goal);

struct PowerObjective {
  PowerGoal goal = PowerGoal::kCost;
  /// For `kCost`: 0 counts only time, and 1 only energy.
  double eta = 0.5;
  /// For `kSlowdown`, and when following a rate. At 0.05 the work may take 5% longer.
  double max_slowdown = 0.05;

  friend bool operator==(const PowerObjective&, const PowerObjective&) = default;
};

/// What one unit of work took under one limit.
struct PowerPoint {
  /// For each GPU.
  double limit_w = 0;
  double time_s = 0;
  /// Of all GPUs together.
  double energy_j = 0;
  /// Standard errors, where they are known.
  std::optional<double> time_error_s;
  std::optional<double> energy_error_j;
};

/// The truth is within `margin` of `value`, with 95% confidence.
struct Interval {
  double value = 0;
  /// Missing if the measurements came without errors.
  std::optional<double> margin;
};

/// One limit against another, as fractions of the other's figures.
struct PowerEffect {
  Interval energy_saving;
  Interval slowdown;
};

/// In joules, or in seconds for `kTime`. `full_power_w` is the highest limit times the GPUs.
double power_cost(const PowerObjective& objective, const PowerPoint& point, double full_power_w);

/// The best of `points`, and the first of equals, as with Zeus's selectors `Energy`, `Time` and
/// `ZeusCost`. Slowdown is against the highest limit, and must be within the bound beyond the
/// errors. `full_power_w` is by default the highest of the limits times `gpus`. Throws `Error` for
/// an impossible objective or point.
PowerPoint choose_power_limit(const PowerObjective& objective,
                              const std::vector<PowerPoint>& points, int gpus = 1,
                              std::optional<double> full_power_w = std::nullopt);

/// Zeus's `MaxSlowdownConstraint`: the lowest limit that takes at most `factor` times as long as
/// the highest, even if it uses more energy.
PowerPoint lowest_power_limit_within(double factor, const std::vector<PowerPoint>& points);

/// The margins allow for `chosen` being the luckiest of `rivals` limits.
PowerEffect power_effect(const PowerPoint& chosen, const PowerPoint& baseline,
                         std::size_t rivals = 1);

/// Forecasts one period ahead, each made from earlier rates alone.
struct ForecastScore {
  std::size_t forecasts = 0;
  /// Mean absolute errors, in the rate's unit. Missing without forecasts.
  std::optional<double> error_per_kwh;
  /// Of "the same as the last value".
  std::optional<double> naive_error_per_kwh;
};

struct ChasePeriod {
  double begin_unix_s = 0;
  double end_unix_s = 0;
  std::optional<double> forecast_per_kwh;
  std::optional<double> actual_per_kwh;
  double limit_w = 0;
};

/// What following a rate did, against the same work under the limit that was found, or a replay's
/// highest. The fractions come from each limit's measurements, and are missing until it has run.
struct ChaseReport {
  ForecastScore forecast;
  /// The latest 10,000.
  std::vector<ChasePeriod> periods;
  /// Of carbon or money, in the periods whose rate is known.
  std::optional<double> charge_saving;
  std::optional<double> energy_saving;
  std::optional<double> slowdown;
};

/// What following `rates` would have done for a job that ran all through them. Throws `Error` for
/// an impossible bound or point, or without rates.
ChaseReport replay_chase(const std::vector<PowerPoint>& points, const std::vector<RateStep>& rates,
                         double max_slowdown);

}  // namespace gputally
