#pragma once

#include <array>
#include <string>
#include <vector>

#include <gputally/rates.hpp>

#include "base/maybe.hpp"
#include "base/time.hpp"

namespace gputally {

/// Prices that follow the local clock and calendar.
struct Tariff {
  /// For each kWh, by month and hour. Missing where the tariff gives none.
  using Prices = std::array<std::array<Maybe<>, 24>, 12>;

  Prices weekday;
  Prices weekend;
  TimeZone zone;
  /// When it is in force, if it says.
  Maybe<> from_s;
  Maybe<> until_s;
  std::string currency;
  /// What it is, and which of its charges the prices leave out.
  std::string note;

  /// Cut to `period`. Hours of one price are one step.
  [[nodiscard]] std::vector<RateStep> steps(Period period) const;
};

}  // namespace gputally
