#include <memory>
#include <utility>

#include <gputally/work_counter.hpp>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.hpp"
#include "bindings/python_meter.hpp"

namespace gputally::bindings {
namespace {

using nb::literals::operator""_a;

struct PythonCounter {
  std::unique_ptr<WorkCounter, DeleteWithoutGil> counter;
  RaisedWarnings raised;

  /// For what may wait for the server.
  template <typename Question>
  auto ask(const Question& question) {
    auto answer = without_gil([&] { return question(*counter); });
    raised.raise_new(counter->warnings());
    return answer;
  }
};

void construct(PythonCounter* place, std::string url, std::string metric, double interval_s,
               double timeout_s) {
  auto counter = std::make_unique<WorkCounter>(WorkCounterOptions{.url = std::move(url),
                                                                  .metric = std::move(metric),
                                                                  .interval_s = interval_s,
                                                                  .timeout_s = timeout_s});
  std::construct_at(place)->counter.reset(counter.release());
}

Measurement with_units(PythonCounter& self, const PythonWindow& window) {
  Measurement measured = window.read();
  return self.ask([&](const WorkCounter& counter) { return counter.with_units(measured); });
}

std::optional<double> between(PythonCounter& self, double begin_unix_s, double end_unix_s) {
  return self.ask(
      [&](const WorkCounter& counter) { return counter.between(begin_unix_s, end_unix_s); });
}

}  // namespace

void bind_work_counter(nb::module_& module) {
  const WorkCounterOptions defaults;
  nb::class_<PythonCounter>(module, "WorkCounter",
                            "Follows a server's Prometheus counter of tokens or other work.")
      .def("__init__", construct, "url"_a, nb::kw_only(), "metric"_a = "",
           "interval_s"_a = defaults.interval_s, "timeout_s"_a = defaults.timeout_s,
           "Without a metric, counts the tokens that vLLM, SGLang or TGI has generated.")
      .def("with_units", with_units, "window"_a,
           "Reads the window, with the work of its time as its units. May wait for the server.")
      .def("between", between, "begin_unix_s"_a, "end_unix_s"_a,
           "None where the readings cannot tell. May wait for the server.")
      .def(
          "refresh", [](const PythonCounter& self) { self.counter->refresh(); },
          "Has a reading taken now, which makes a window's edge sharp. Never waits.")
      .def_prop_ro(
          "total", [](const PythonCounter& self) { return self.counter->total(); },
          "Up to the server's last answer, and None until it has shown the counter.")
      .def_prop_ro("metric", [](const PythonCounter& self) { return self.counter->metric(); })
      .def_prop_ro("unit", [](const PythonCounter& self) { return self.counter->unit(); })
      .def_prop_ro("warnings", [](const PythonCounter& self) { return self.counter->warnings(); });
}

}  // namespace gputally::bindings
