#include "bindings/warnings.hpp"

namespace gputally::bindings {
namespace {

nb::handle warning_type;
nb::handle warn;

/// A warning's figures change as time goes on, but its first two words name its device.
std::string subject_of(const Warning& warning) {
  const std::string& text = warning.text;
  return warning.id + ' ' + text.substr(0, text.find(' ', text.find(' ') + 1));
}

}  // namespace

void prepare_warnings() {
  warning_type = python_name("gputally._errors", "MeterWarning");
  warn = python_name("gputally._errors", "warn");
}

nb::object to_python(const Warning& warning) {
  return call(warning_type, text_of(warning.id), text_of(warning.text), text_of(warning.remedy));
}

std::optional<Warning> warning_from(nb::handle object) {
  if (!object.type().is(warning_type)) return std::nullopt;
  const auto part = [&](const char* name) -> std::string {
    return nb::str(nb::getattr(object, name, nb::none())).c_str();
  };
  return Warning{.id = part("id"), .text = part("text"), .remedy = part("remedy")};
}

void raise_warnings(const std::vector<Warning>& warnings) {
  for (const Warning& warning : warnings) call(warn, to_python(warning));
}

void RaisedWarnings::raise_new(std::vector<Warning> warnings) {
  std::erase_if(warnings,
                [&](const Warning& each) { return subjects_.contains(subject_of(each)); });
  for (const Warning& warning : warnings) subjects_.insert(subject_of(warning));
  raise_warnings(warnings);
}

}  // namespace gputally::bindings
