#include <memory>
#include <utility>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.hpp"
#include "bindings/choices.hpp"
#include "bindings/figures.hpp"
#include "bindings/python_meter.hpp"

namespace gputally::bindings {
namespace {

using nb::literals::operator""_a;
using Self = nb::pointer_and_handle<PythonMeter>;
using Numbers = std::optional<std::vector<int>>;

PythonWindow wrap(Self self, const Window& window) {
  return {.owner = nb::borrow(self.h), .meter = self.p, .window = window};
}

PythonWindow with_units(PythonWindow begun, std::optional<double> units) {
  try {
    if (units) begun.window.add_units(*units);
  } catch (const Error&) {
    begun.window.cancel();
    throw;
  }
  return begun;
}

nb::object enter(nb::pointer_and_handle<PythonWindow> self) {
  if (self.p->window.is_open()) return nb::borrow(self.h);
  throw Error("this window has ended", "Call meter.window() again for each block.");
}

nb::str describe(const PythonWindow& self) {
  return nb::str("<Window {!r}, {} {:.6g} s>")
      .format(self.window.name(), self.window.is_open() ? "open for" : "ended after",
              self.window.elapsed_s());
}

void bind_window(nb::module_& module) {
  nb::class_<PythonWindow> type(
      module, "Window",
      "A stretch of time whose energy can be read, while it is open or afterwards.\n\n"
      "Ending it never waits for a counter. Reading its energy may wait for one tick.");
  type.def("__enter__", enter, nb::sig("def __enter__(self) -> Window"))
      .def(
          "__exit__",
          [](const PythonWindow& self, nb::handle, nb::handle, nb::handle) {
            self.meter->end(self.window);
          },
          nb::arg().none(), nb::arg().none(), nb::arg().none(),
          nb::sig("def __exit__(self, kind: object, error: object, trace: object, /) -> None"))
      .def("__repr__", describe)
      .def(
          "end", [](const PythonWindow& self) { self.meter->end(self.window); },
          "A second call does nothing.")
      .def(
          "cancel", [](const PythonWindow& self) { self.window.cancel(); },
          "Ends it at once, and keeps it out of the log.")
      .def(
          "add_units", [](const PythonWindow& self, double count) { self.window.add_units(count); },
          "count"_a, "Counts samples, tokens or other work, before or after the end.")
      .def("read", &PythonWindow::read, "Every figure at one instant: now, if it is open.")
      .def_prop_ro("name", [](const PythonWindow& self) { return self.window.name(); })
      .def_prop_ro("is_open", [](const PythonWindow& self) { return self.window.is_open(); })
      .def_prop_ro(
          "is_ready", [](const PythonWindow& self) { return self.window.is_ready(); },
          "Whether it has ended and reading it would not wait.")
      .def_prop_ro(
          "elapsed_s", [](const PythonWindow& self) { return self.window.elapsed_s(); },
          "So far, if it is open. Never waits.")
      .def_prop_ro("units", [](const PythonWindow& self) { return self.read().units; })
      .def_prop_ro(
          "overlapped", [](const PythonWindow& self) { return self.read().overlapped; },
          "Another window holds some of this energy too, so the two do not add up.")
      .def_prop_ro(
          "devices", [](const PythonWindow& self) { return self.read().devices; },
          "In the order of Meter.devices.");
  for_each_figure([&](const char* name, auto getter, const char* doc) {
    type.def_prop_ro(name, [getter](const PythonWindow& self) { return getter(self.read()); }, doc);
  });
}

void construct(PythonMeter* place, Numbers gpus, Numbers cpus, double interval_s,
               std::size_t timeline_points, std::optional<double> idle_power_w, bool synchronise,
               const std::optional<std::filesystem::path>& log, std::string_view log_format,
               bool ignores_visibility, bool reads_gpm, int simulated_gpus) {
  MeterOptions options{.devices = {.gpus = std::move(gpus),
                                   .cpus = std::move(cpus),
                                   .ignores_visibility = ignores_visibility,
                                   .reads_gpm = reads_gpm,
                                   .simulated_gpus = simulated_gpus},
                       .interval_s = interval_s,
                       .timeline_points = timeline_points,
                       .idle_power_w = idle_power_w};
  const auto format = chosen<WindowLogFormat>(
      "log format", log_format,
      {{"gputally", WindowLogFormat::kGputally}, {"zeus", WindowLogFormat::kZeus}});
  std::construct_at(place, std::move(options), synchronise, log, format);
}

void add_windows(nb::class_<PythonMeter>& type) {
  type.def(
          "window",
          [](Self self, std::string name, std::optional<double> units) {
            self.p->before_edge();
            return with_units(wrap(self, self.p->meter().start(std::move(name))), units);
          },
          "name"_a, "units"_a = nb::none(),
          "Begins a window, which `with` or its end() ends. These may share a name and overlap.")
      .def(
          "begin",
          [](Self self, const std::string& name, std::optional<double> units) {
            self.p->before_edge();
            return with_units(wrap(self, self.p->meter().begin(name)), units);
          },
          "name"_a, "units"_a = nb::none(), "Begins a window that is known by its name.")
      .def(
          "end",
          [](Self self, const std::string& name) {
            self.p->before_edge();
            return wrap(self, self.p->meter().end(name));
          },
          "name"_a, "Ends the window that begin() gave this name.")
      .def(
          "find",
          [](Self self, const std::string& name) {
            const auto found = self.p->meter().find(name);
            return found ? std::optional(wrap(self, *found)) : std::nullopt;
          },
          "name"_a, "The open window that begin() gave this name.")
      .def("synchronise", &PythonMeter::wait_for_frameworks,
           "Waits for the work that PyTorch, JAX or CuPy has queued, as an edge does by default.");
}

void add_readings(nb::class_<PythonMeter>& type) {
  type.def(
          "timeline",
          [](const PythonMeter& self, std::size_t device, std::string_view metric) {
            return self.meter().timeline(device, metric);
          },
          "device"_a, "metric"_a,
          "The readings of a metric such as power_w, oldest first, for a place in `devices`.")
      .def(
          "energy_timeline",
          [](const PythonMeter& self, std::size_t device) {
            return self.meter().energy_timeline(device);
          },
          "device"_a, "The mean watts behind the windows: value times span is energy.")
      .def(
          "latest",
          [](const PythonMeter& self, std::size_t device, std::string_view metric) {
            return self.meter().latest(device, metric);
          },
          "device"_a, "metric"_a, "None without such a sensor, or if its last reading failed.");
}

}  // namespace

void bind_meter(nb::module_& module) {
  PythonMeter::prepare();
  bind_window(module);

  const MeterOptions defaults;
  nb::class_<PythonMeter> type(
      module, "Meter", "Measures the devices that the process can see, from one native thread.",
      nb::is_weak_referenceable());
  type.def("__init__", construct, nb::kw_only(), "gpus"_a = nb::none(), "cpus"_a = nb::none(),
           "interval_s"_a = defaults.interval_s, "timeline_points"_a = defaults.timeline_points,
           "idle_power_w"_a = nb::none(), "synchronise"_a = true, "log"_a = nb::none(),
           "log_format"_a = "gputally", "ignores_visibility"_a = false, "reads_gpm"_a = false,
           "simulated_gpus"_a = 0,
           "With nothing to measure it warns, and its windows have times but no energy.")
      .def_prop_ro(
          "devices", [](const PythonMeter& self) { return self.meter().devices(); },
          "GPUs first, in the job's order.")
      .def_prop_ro("warnings", &PythonMeter::warnings, "All that has gone wrong so far.")
      .def("flush_log", &PythonMeter::flush_log,
           "Waits until the windows that have ended are in the log, as they are at exit.");
  add_windows(type);
  add_readings(type);
}

}  // namespace gputally::bindings
