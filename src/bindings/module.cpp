#include <exception>

#include <gputally/error.hpp>

#include "base/version.hpp"
#include "bindings/bindings.hpp"
#include "bindings/interpreter.hpp"
#include "bindings/warnings.hpp"

namespace gputally::bindings {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void* python_type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    auto* type = static_cast<PyObject*>(python_type);
    const nb::tuple arguments = nb::make_tuple(text_of(error.what()), text_of(error.remedy()));
    enter_interpreter([&] { PyErr_SetObject(type, arguments.ptr()); });
  }
}

void bind_all(nb::module_& module) {
  // A daemon thread may hold a meter to the end, and the job's stderr is not ours.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python,
                                    python_name("gputally._errors", "Error").ptr());
  prepare_warnings();
  module.def("version", [] { return text_of(version()); });
  bind_measurements(module);
  bind_meter(module);
  bind_benchmark(module);
  bind_rates(module);
  bind_replay(module);
  bind_work_counter(module);
}

}  // namespace
}  // namespace gputally::bindings

NB_MODULE(_core, module) { gputally::bindings::bind_all(module); }
