#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gputally/rates.hpp>

#include "base/time.hpp"

namespace gputally::meter {

/// Where a table of rates keeps what.
struct RateColumns {
  /// The date of `begin` and `end`, if it has a column of its own.
  std::optional<std::size_t> date;
  std::size_t begin = 0;
  std::optional<std::size_t> end;
  std::size_t rate = 0;
  /// Brings the rate to grams, or whole money, for each kWh.
  double factor = 1;
  /// What the header says of the times, as in `Time (UTC+1)`.
  std::optional<TimeZone> zone;
};

bool is_rate_column(std::string_view name, RateKind kind);

/// Throws `InputError` unless there is one time and one rate.
RateColumns find_rate_columns(const std::vector<std::string>& names, RateKind kind);

/// What a file should look like, as a remedy.
std::string rate_file_advice(RateKind kind);

}  // namespace gputally::meter
