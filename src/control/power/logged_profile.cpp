#include "control/power/logged_profile.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <gputally/window_log.hpp>

#include "base/maybe.hpp"
#include "base/plain_number.hpp"
#include "base/text.hpp"
#include "formats/io/input.hpp"
#include "tune/power/evidence.hpp"

namespace gputally::control::power {
namespace {

using tune::power::Visit;

constexpr double kHighestLimitW = 10'000;

/// `power_limit_250`, `__GlobalPowerLimitOptimizer_250`, `limit=250` or `250 W`, but not `epoch_3`.
Maybe<> limit_in(std::string_view name) {
  const std::string lowered = lower(name);
  std::string_view text = trim(lowered);
  const bool has_unit = text.ends_with('w');
  if (has_unit) text = trim(text.substr(0, text.size() - 1));
  const std::size_t number = text.find_last_not_of("0123456789.") + 1;
  const std::string word = folded(text.substr(0, number));
  if (!has_unit && !word.ends_with("limit") && !word.ends_with("limitoptimizer"))
    return std::nullopt;
  const Maybe<> limit_w = parse_finite(text.substr(number));
  return limit_w > 0.0 && limit_w < kHighestLimitW ? limit_w : Maybe<>{};
}

/// They have errors if some limit has several windows, which show the scatter.
std::vector<PowerPoint> points_of(const std::vector<Visit>& visits) {
  std::vector<PowerPoint> points = tune::power::Evidence(visits).points();
  if (std::ranges::any_of(visits, [](const Visit& visit) { return visit.slices.size() > 1; }))
    return points;
  if (points.size() < visits.size()) return points;
  // A sweep has nothing to average, so it keeps its own figures and order.
  std::ranges::transform(visits, points.begin(),
                         [](const Visit& visit) { return visit.total().per_unit(); });
  return points;
}

}  // namespace

PowerProfile logged_profile(const std::string& path) {
  if (!std::filesystem::is_regular_file(path))
    throw InputError("it is no JSON profile, and a log must be a file", "Save the log to a file.");
  const WindowReplay log(path);
  PowerProfile profile{
      .gpus = std::ranges::count(log.devices(), DeviceKind::kGpu, &DeviceInfo::kind),
      .is_simulated = std::ranges::any_of(log.devices(), &DeviceInfo::is_simulated),
      .warnings = log.warnings()};
  std::vector<Visit> visits;
  std::int64_t counted_windows = 0;
  std::int64_t used = 0;
  std::int64_t unmeasured = 0;
  for (const Measurement& window : log.windows()) {
    const Maybe<> limit_w = limit_in(window.name);
    if (!limit_w) continue;
    const double energy_j = window.gpu_energy_j().value_or(0);
    if (energy_j <= 0 || window.elapsed_s <= 0 || window.units == 0.0) {
      ++unmeasured;
      continue;
    }
    ++used;
    counted_windows += window.units ? 1 : 0;
    if (visits.empty() || visits.back().limit_w != *limit_w)
      visits.push_back({.limit_w = *limit_w});
    visits.back().slices.push_back({.limit_w = *limit_w,
                                    .steps = 1,
                                    .units = window.units.value_or(1),
                                    .time_s = window.elapsed_s,
                                    .energy_j = energy_j});
  }
  if (visits.empty()) {
    throw InputError("no window with energy is named after a power limit",
                     "Name each after the limit that it ran under, as in power_limit_250.");
  }
  if (counted_windows > 0 && counted_windows < used) {
    throw InputError("only some of its windows count their work, so they cannot be compared",
                     "Give units to all of them, or to none if each holds the same work.");
  }
  if (unmeasured > 0) {
    profile.warnings.push_back(
        {.id = "power-windows-unmeasured",
         .text = fmt::format("Left out: {} without energy or work.", counted(unmeasured, "window")),
         .remedy = "Make each window last a second or more."});
  }
  profile.points = points_of(visits);
  return profile;
}

}  // namespace gputally::control::power
