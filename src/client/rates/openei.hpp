#pragma once

#include <cstddef>
#include <string_view>

#include <gputally/rates.hpp>

#include "client/http.hpp"
#include "client/rates/tariff.hpp"

namespace gputally {

/// One tariff in OpenEI's Utility Rate Database.
class OpenEi {
 public:
  /// `choice` is `LABEL` or `LABEL:TIER`. Checks it and the options, and asks nothing yet.
  OpenEi(std::string_view choice, const RateOptions& options);

  /// Throws `Error`.
  [[nodiscard]] Tariff fetch() const;
  [[nodiscard]] Tariff read_answer(std::string_view text) const;

 private:
  std::string label_;
  /// From 1.
  std::size_t tier_ = 1;
  TimeZone zone_;
  HttpRequest request_;
};

}  // namespace gputally
