#pragma once

#include <string>
#include <utility>

#include "report/document.hpp"

/// Facts that may be unknown. One that is gives only its `reason`, and is not shown to people.
namespace gputally {

inline Fact with_reason(Fact fact, std::string reason) {
  if (fact.value.is_known()) return fact;
  fact.prominence = Prominence::kData;
  fact.note = std::move(reason);
  return fact;
}

inline Fact headline_fact(Fact fact, std::string reason) {
  fact.prominence = Prominence::kSummary;
  return with_reason(std::move(fact), std::move(reason));
}

/// For JSON and CSV alone.
inline Fact data_fact(std::string key, Unit unit, Value value, std::string reason = {}) {
  return with_reason({.key = std::move(key),
                      .unit = unit,
                      .value = std::move(value),
                      .prominence = Prominence::kData},
                     std::move(reason));
}

}  // namespace gputally
