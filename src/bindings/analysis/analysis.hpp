#pragma once

#include <chrono>
#include <future>
#include <stop_token>

#include "base/progress.hpp"
#include "bindings/interpreter.hpp"

/// What the parts of the module `gputally._analysis` share.
namespace gputally::bindings {

void bind_table(nb::module_& module);
void bind_document(nb::module_& module);
void bind_cluster(nb::module_& module);
void bind_crew(nb::module_& module);
void bind_profile(nb::module_& module);
void bind_predict(nb::module_& module);

/// Like `without_gil`, but Ctrl-C ends it at its next read. Only the main thread learns of signals,
/// so that one watches while another works.
template <typename Work>
auto interruptibly(const Work& work) {
  using namespace std::chrono_literals;
  const std::stop_source stop;
  auto result = std::async([&] {
    Progress::obey(stop.get_token());
    return work();
  });
  while (without_gil([&] { return result.wait_for(50ms); }) == std::future_status::timeout) {
    if (PyErr_CheckSignals() == 0) continue;
    stop.request_stop();
    without_gil([&] { result.wait(); });
    throw nb::python_error();
  }
  return without_gil([&] { return result.get(); });
}

}  // namespace gputally::bindings
