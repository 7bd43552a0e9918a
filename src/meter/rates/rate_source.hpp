#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "client/rates/tariff.hpp"
#include "meter/rates/steps.hpp"

namespace gputally::meter {

/// What a source has told.
struct KnownRates {
  /// They override the tariff.
  Steps steps;
  std::optional<Tariff> tariff;
  std::string note;
};

struct RateSource {
  /// With no secret.
  std::string name;
  KnownRates known;
  /// Asks the provider, and throws `Error`. Empty if there is none.
  std::function<KnownRates()> fetch;
  /// How long an answer stays good.
  double fresh_s = 0;
};

/// Makes sense of the textual form, and reads a file if it names one. Throws `Error`.
RateSource open_rate_source(RateKind kind, std::string_view text, const RateOptions& options);

}  // namespace gputally::meter
