#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <gputally/rates.hpp>

#include "client/http.hpp"

namespace gputally {

struct CarbonHistory {
  /// In order. An hour without a figure is left out.
  std::vector<RateStep> hours;
  /// What kind of figures they are.
  std::string note;
};

/// Electricity Maps' carbon intensity for one zone.
class ElectricityMaps {
 public:
  /// `choice` is `ZONE` or `LATITUDE,LONGITUDE`, and then `:direct` or `:no-estimates` if wanted.
  /// Checks it and the options, and asks nothing yet.
  ElectricityMaps(std::string_view choice, const RateOptions& options);

  /// The last 24 hours. Throws `Error`.
  [[nodiscard]] CarbonHistory fetch() const;
  [[nodiscard]] CarbonHistory read_answer(std::string_view text) const;

 private:
  bool is_direct_ = false;
  HttpRequest request_;
};

}  // namespace gputally
