#include "bindings/python_meter.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

namespace gputally::bindings {
namespace {

struct Package {
  nb::handle loaded_modules;
  std::array<nb::handle, 3> frameworks;
  nb::handle wait_for_gpus;
  nb::handle warning_type;
  nb::handle warn;
} package;

nb::object to_python(const Warning& warning) {
  return call(package.warning_type, text_of(warning.id), text_of(warning.text),
              text_of(warning.remedy));
}

/// A warning's figures change as time goes on, but its first two words name its device.
std::string subject_of(const Warning& warning) {
  const std::string& text = warning.text;
  return warning.id + ' ' + text.substr(0, text.find(' ', text.find(' ') + 1));
}

}  // namespace

void PythonMeter::prepare() {
  package = {
      .loaded_modules = python_name("sys", "modules"),
      .frameworks = {PyUnicode_InternFromString("torch"), PyUnicode_InternFromString("jax"),
                     PyUnicode_InternFromString("cupy")},
      .wait_for_gpus = python_name("gputally._frameworks", "wait_for_gpus"),
      .warning_type = python_name("gputally._errors", "MeterWarning"),
      .warn = python_name("gputally._errors", "warn"),
  };
}

PythonMeter::PythonMeter(MeterOptions options, bool synchronises)
    : ordinals_(nb::cast(options.devices.gpus)),
      synchronises_(synchronises),
      meter_(without_gil([&] { return std::make_unique<Meter>(std::move(options)); })) {
  raise_new_warnings();
}

void PythonMeter::wait_for_frameworks() const {
  const auto is_loaded = [](nb::handle name) {
    return PyDict_GetItemWithError(package.loaded_modules.ptr(), name.ptr()) != nullptr;
  };
  if (std::ranges::any_of(package.frameworks, is_loaded)) call(package.wait_for_gpus, ordinals_);
}

void PythonMeter::end(const Window& window) const {
  try {
    if (window.is_open()) before_edge();
  } catch (const nb::python_error&) {
    window.end();
    throw;
  }
  window.end();
}

Measurement PythonMeter::read(const Window& window) {
  if (window.is_open()) before_edge();
  // Getting the GIL back can take milliseconds, so it is kept unless the read will wait.
  Measurement result =
      window.is_ready() ? window.read() : without_gil([&] { return window.read(); });
  raise_new_warnings();
  return result;
}

nb::list PythonMeter::warnings() const {
  nb::list all;
  for (const Warning& warning : meter_->warnings()) all.append(to_python(warning));
  return all;
}

void PythonMeter::raise_new_warnings() {
  std::vector<Warning> warnings = meter_->warnings();
  std::erase_if(warnings, [&](const Warning& each) { return raised_.contains(subject_of(each)); });
  for (const Warning& warning : warnings) raised_.insert(subject_of(warning));
  for (const Warning& warning : warnings) call(package.warn, to_python(warning));
}

}  // namespace gputally::bindings
