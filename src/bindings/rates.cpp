#include <filesystem>
#include <memory>
#include <utility>
#include <variant>

#include <fmt/format.h>
#include <gputally/rates.hpp>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.hpp"
#include "bindings/choices.hpp"
#include "bindings/python_meter.hpp"
#include "bindings/record.hpp"

namespace gputally::bindings {
namespace {

using nb::literals::operator""_a;
using Source = std::variant<double, std::filesystem::path>;

void construct(Rates* place, std::string_view kind, const Source& source, std::string timezone,
               std::string token, std::string url, double timeout_s) {
  const auto rate_kind = chosen<RateKind>(
      "kind of rate", kind, {{"carbon", RateKind::kCarbon}, {"price", RateKind::kPrice}});
  const double* constant = std::get_if<double>(&source);
  const std::string text = constant != nullptr ? fmt::to_string(*constant)
                                               : std::get<std::filesystem::path>(source).string();
  const RateOptions options{.timezone = std::move(timezone),
                            .token = std::move(token),
                            .url = std::move(url),
                            .timeout_s = timeout_s};
  without_gil([&] { std::construct_at(place, rate_kind, text, options); });
}

void bind_values(nb::module_& module) {
  Record<RateStep>(module, "RateStep", "Holds from begin_unix_s up to, but without, end_unix_s.")
      .field("begin_unix_s", &RateStep::begin_unix_s)
      .field("end_unix_s", &RateStep::end_unix_s)
      .field("per_kwh", &RateStep::per_kwh)
      .type()
      .def(nb::init<double, double, double>(), "begin_unix_s"_a, "end_unix_s"_a, "per_kwh"_a);

  Record<Charge::Part>(module, "ChargePart", "The energy that was used at one rate.")
      .field("step", &Charge::Part::step)
      .field("energy_j", &Charge::Part::energy_j);

  Record<Charge>(module, "Charge", "What some energy cost, in grams or money. No PUE is applied.")
      .field("amount", &Charge::amount, "None unless the energy and every rate are known.")
      .field("reason", &Charge::reason, "Why the amount is None.")
      .field("source", &Charge::source, "Where the rates came from.")
      .field("note", &Charge::note, "What the rates assume or leave out.")
      .field("parts", &Charge::parts, "In order of time. They add up to the energy.");
}

}  // namespace

void bind_rates(nb::module_& module) {
  bind_values(module);
  nb::class_<Rates>(
      module, "Rates",
      "The carbon intensity or price of electricity. Only refresh() uses the network.")
      .def("__init__", construct, "kind"_a, "source"_a, nb::kw_only(), "timezone"_a = "",
           "token"_a = "", "url"_a = "", "timeout_s"_a = RateOptions().timeout_s,
           "`kind` is carbon or price.\n\n"
           "`source` is a number, a CSV file, electricity-maps:ZONE or openei:LABEL.")
      .def_static(
          "from_steps",
          [](std::string source, const std::vector<RateStep>& steps) {
            return Rates(std::move(source), steps);
          },
          "source"_a, "steps"_a, "From a provider of your own, which `source` names.")
      .def("add", &Rates::add, "steps"_a, "They replace what was known for their time.")
      .def_prop_ro("is_stale", &Rates::is_stale, "Whether it is time to refresh().")
      .def(
          "refresh", [](const Rates& self) { return without_gil([&] { return self.refresh(); }); },
          "Asks the provider, if any. A failure gives False and loses nothing.")
      .def_prop_ro("source", &Rates::source)
      .def_prop_ro("currency", &Rates::currency, "Empty where the source does not say.")
      .def("steps", &Rates::steps, "begin_unix_s"_a, "end_unix_s"_a,
           "Cut to this time, with gaps where no rate is known.")
      .def(
          "charge",
          [](const Rates& self, const PythonWindow& window, std::string_view kind) {
            return self.charge(window.meter->meter(), window.read(), device_kind(kind));
          },
          "window"_a, "kind"_a = "gpu", "For the devices of one kind.")
      .def(
          "charge_energy",
          [](const Rates& self, double begin_unix_s, double end_unix_s,
             std::optional<double> energy_j, const std::vector<TimelinePoint>& power_w) {
            return self.charge(begin_unix_s, end_unix_s, energy_j, power_w);
          },
          "begin_unix_s"_a, "end_unix_s"_a, "energy_j"_a.none(), "power_w"_a = nb::tuple(),
          "`power_w`, as from Meter.energy_timeline, says how the energy was spread.");
}

}  // namespace gputally::bindings
