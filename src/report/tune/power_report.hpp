#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gputally/power_choice.hpp>

#include "report/document.hpp"

namespace gputally {

/// What tuning adds to a study, when a command has run.
struct PowerRun {
  std::vector<std::string> command;
  int exit_code = 0;
  /// `searching`, `tuned` or `off`.
  std::string state;
  std::int64_t steps = 0;
  std::int64_t search_steps = 0;
  int searches = 0;
  bool is_from_profile = false;
};

/// Measurements of several power limits, and what was made of them.
struct PowerStudy {
  PowerObjective objective;
  /// The file that they were read from, if no command ran.
  std::string source;
  std::optional<PowerRun> run;
  /// These two are empty if unknown.
  std::string gpu_model;
  std::string workload;
  std::optional<int> gpus;
  bool is_simulated = false;

  std::vector<PowerPoint> points;
  /// What a point's time and energy are of: `step`, `token` or `unit`.
  std::string unit_name = "unit";
  /// What a second counts for in the cost: the highest limit times the GPUs.
  double full_power_w = 0;
  /// Every saving and slowdown is against this limit.
  Maybe<> baseline_limit_w;
  Maybe<> chosen_limit_w;
  std::optional<PowerEffect> effect;

  std::optional<ChaseReport> chase;
  RateKind rate_kind = RateKind::kCarbon;
  std::string rate_source;

  std::vector<Notice> notices;
  TimeZone zone;

  [[nodiscard]] const PowerPoint* point_at(Maybe<> limit_w) const;
  /// The best of `points`. A bound on slowdown is against the baseline, which must be among them.
  [[nodiscard]] PowerPoint choice_for(const PowerObjective& aim) const;
  /// The limits that could have beaten the baseline by luck, for which a margin must allow.
  [[nodiscard]] std::size_t rivals() const { return std::max<std::size_t>(points.size(), 2) - 1; }
};

Document power_report(const PowerStudy& study);

/// `200 W gives the least energy. Against 300 W it uses ...`, for a study with a choice.
std::string power_verdict(const PowerStudy& study);

}  // namespace gputally
