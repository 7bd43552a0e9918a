#pragma once

#include <nanobind/nanobind.h>

/// The parts of the module `gputally._core`, in the order in which they are bound.
namespace gputally::bindings {

void bind_measurements(nanobind::module_& module);
void bind_meter(nanobind::module_& module);
void bind_benchmark(nanobind::module_& module);
void bind_rates(nanobind::module_& module);
void bind_replay(nanobind::module_& module);
void bind_work_counter(nanobind::module_& module);

}  // namespace gputally::bindings
