#include <filesystem>
#include <memory>

#include <gputally/window_log.hpp>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.hpp"
#include "bindings/warnings.hpp"

namespace gputally::bindings {

void bind_replay(nb::module_& module) {
  using nb::literals::operator""_a;
  nb::class_<WindowReplay>(module, "WindowReplay",
                           "The windows of a log, to be read whole or handed out as they ended.")
      .def(
          "__init__",
          [](WindowReplay* place, const std::filesystem::path& path) {
            WindowReplay replay = without_gil([&] { return WindowReplay(path.string()); });
            raise_warnings(replay.warnings());
            std::construct_at(place, std::move(replay));
          },
          "path"_a)
      .def_prop_ro("devices", &WindowReplay::devices, nb::rv_policy::copy)
      .def_prop_ro("windows", &WindowReplay::windows, nb::rv_policy::copy)
      .def_prop_ro("warnings", &WindowReplay::warnings)
      .def_prop_ro("remaining", &WindowReplay::remaining)
      .def("next", &WindowReplay::next, "name"_a = nb::none(), nb::rv_policy::copy,
           "Raises Error if none is left, or if `name` is given and is not the next one's.");
}

}  // namespace gputally::bindings
