#pragma once

#include <optional>
#include <string>

#include "base/time.hpp"
#include "meter/rates/steps.hpp"

namespace gputally::meter {

struct RateFile {
  Steps steps;
  /// What reading it had to assume.
  std::string note;
};

/// Reads a table of times and rates. Any row that it cannot read is an `Error`, since the row
/// before it might otherwise be taken to last longer.
RateFile read_rate_file(const std::string& path, RateKind kind,
                        const std::optional<TimeZone>& zone);

}  // namespace gputally::meter
