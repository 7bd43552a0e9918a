#include "bindings/python_meter.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

namespace gputally::bindings {
namespace {

nb::handle loaded_modules;
std::array<nb::handle, 3> frameworks;
nb::handle wait_for_gpus;

}  // namespace

void PythonMeter::prepare() {
  loaded_modules = python_name("sys", "modules");
  frameworks = {PyUnicode_InternFromString("torch"), PyUnicode_InternFromString("jax"),
                PyUnicode_InternFromString("cupy")};
  wait_for_gpus = python_name("gputally._frameworks", "wait_for_gpus");
}

PythonMeter::PythonMeter(MeterOptions options, bool synchronises,
                         const std::optional<std::filesystem::path>& log,
                         WindowLogFormat log_format)
    : options_(std::move(options)),
      ordinals_(nb::cast(options_.devices.gpus)),
      synchronises_(synchronises) {
  without_gil([&] {
    if (log) log_.reset(new WindowLog(log->string(), options_, log_format));
    meter_ = std::make_unique<Meter>(options_);
  });
  raised_.raise_new(meter_->warnings());
  if (log_) call(python_name("gputally._child_processes", "flush_log_at_exit"), nb::find(this));
}

void PythonMeter::wait_for_frameworks() const {
  const auto is_loaded = [](nb::handle name) {
    return PyDict_GetItemWithError(loaded_modules.ptr(), name.ptr()) != nullptr;
  };
  if (std::ranges::any_of(frameworks, is_loaded)) call(wait_for_gpus, ordinals_);
}

void PythonMeter::end(const Window& window) const {
  try {
    if (synchronises_ && window.is_open()) wait_for_frameworks();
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
  // The log prints its own warning, since its thread cannot wait for a read.
  raised_.raise_new(meter_->warnings());
  return result;
}

void PythonMeter::flush_log() const {
  if (log_) without_gil([this] { log_->flush(); });
}

std::vector<Warning> PythonMeter::warnings() const {
  std::vector<Warning> all = meter_->warnings();
  if (const auto of_log = log_ ? log_->warning() : std::nullopt) all.push_back(*of_log);
  return all;
}

}  // namespace gputally::bindings
