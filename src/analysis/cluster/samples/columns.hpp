#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "model/usage_summary.hpp"

/// Loops without branches over some rows of a window, which run in vector instructions.
namespace gputally::samples {

using Column = std::span<const Fixed>;

bool has_missing(Column readings);
Totals totals_of(Column readings);
/// Of the valid readings in rows whose utilisation is at least `active`.
Spread spread_of(Column readings, Column util, Fixed active);

struct ActivityLimits {
  /// Utilisations.
  Fixed active = 0;
  Fixed busy = 0;
  /// A busy GPU with less is stalled.
  Fixed least_effort = 0;
};

/// For columns that miss no reading. `effort` may be empty.
void classify_rows(Column util, Column effort, ActivityLimits limits, Activity* activity);

/// Sets `stops[row]`, from 1 on, to whether that row has no reading or another activity than the
/// row before.
void find_stops(Column readings, const Activity* activity, std::uint8_t* stops);

}  // namespace gputally::samples
