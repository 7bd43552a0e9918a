#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <gputally/devices.hpp>

#include "bindings/interpreter.hpp"

namespace gputally::bindings {

/// Looks up what it calls in the package. Once, on import.
void prepare_warnings();

/// A `Warning` is a `gputally.MeterWarning` there.
nb::object to_python(const Warning& warning);
std::optional<Warning> warning_from(nb::handle object);

void raise_warnings(const std::vector<Warning>& warnings);

/// Passes each warning to Python's `warnings.warn` once.
class RaisedWarnings {
 public:
  void raise_new(std::vector<Warning> warnings);

 private:
  std::set<std::string> subjects_;
};

}  // namespace gputally::bindings

// NOLINTBEGIN(readability-identifier-naming): nanobind chooses these names
template <>
struct nanobind::detail::type_caster<gputally::Warning> {
  NB_TYPE_CASTER(gputally::Warning, const_name("gputally._errors.MeterWarning"))

  bool from_python(handle object, std::uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const auto warning = gputally::bindings::warning_from(object);
    if (warning) value = *warning;
    return warning.has_value();
  }
  static handle from_cpp(const Value& warning, rv_policy /*policy*/, cleanup_list* /*cleanup*/) {
    return gputally::bindings::to_python(warning).release();
  }
};
// NOLINTEND(readability-identifier-naming)
