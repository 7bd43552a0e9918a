#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "app/doctor/trace.hpp"

namespace gputally::doctor {

struct Verdict {
  enum class Result : std::uint8_t { kPassed, kFailed, kSkipped };

  Result result = Result::kPassed;
  /// What was found, in a few words that fit a table's cell.
  std::string found;
  /// In the unit that the check's page gives.
  Maybe<> value;
  /// Of a failure.
  std::string problem;
  std::string remedy;
};

struct Check {
  /// Stable, for scripts: `counter-period`.
  std::string_view id;
  Verdict verdict;
};

/// The same checks for every device, in the same order. They use nothing but what was seen.
std::vector<Check> check(const Observation& seen);

}  // namespace gputally::doctor
