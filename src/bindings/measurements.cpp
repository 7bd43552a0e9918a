#include <cstdint>

#include <gputally/measurement.hpp>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/bindings.hpp"
#include "bindings/figures.hpp"
#include "bindings/record.hpp"

// NOLINTBEGIN(readability-identifier-naming): nanobind chooses these names
namespace nanobind::detail {

/// Python sees an enumerator as the word that JSON has for it.
template <typename Enum, Enum kLast>
struct word_caster {  // NOLINT(misc-use-internal-linkage): it is a base of nanobind's types
  NB_TYPE_CASTER(Enum, const_name("str"))

  bool from_python(handle word, std::uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    for (int number = 0; number <= static_cast<int>(kLast); ++number) {
      value = static_cast<Enum>(number);
      if (word.equal(gputally::bindings::text_of(name_of(value)))) return true;
    }
    return false;
  }
  static handle from_cpp(Enum each, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return gputally::bindings::text_of(name_of(each)).release();
  }
};

template <>
struct type_caster<gputally::DeviceKind>
    : word_caster<gputally::DeviceKind, gputally::DeviceKind::kBoard> {};
template <>
struct type_caster<gputally::Basis> : word_caster<gputally::Basis, gputally::Basis::kModelled> {};

}  // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)

namespace gputally::bindings {

void bind_measurements(nb::module_& module) {
  Record<DeviceInfo>(module, "DeviceInfo", "One physical device, however often the job sees it.")
      .field("kind", &DeviceInfo::kind, "gpu, cpu, dram or board.")
      .field("vendor", &DeviceInfo::vendor, "nvidia, amd, rapl, jetson or simulated.")
      .field("uuid", &DeviceInfo::uuid, "Unique on its machine.")
      .field("name", &DeviceInfo::name)
      .field("pci_address", &DeviceInfo::pci_address)
      .field("index", &DeviceInfo::index, "The driver's number for a GPU, or the package's number.")
      .field("ordinals", &DeviceInfo::ordinals, "The job's numbers for a GPU, as in cuda:0.")
      .field("share", &DeviceInfo::share, "The part that the job holds, which apportions energy.")
      .field("note", &DeviceInfo::note, "What a reader of its figures must know.")
      .field("is_simulated", &DeviceInfo::is_simulated)
      .field("parts", &DeviceInfo::parts, "The slices, dies or partitions that the job holds.");

  Record<DeviceEnergy>(module, "DeviceEnergy", "What one device used in one window.")
      .field("kind", &DeviceEnergy::kind)
      .field("basis", &DeviceEnergy::basis, "measured, apportioned, or modelled if simulated.")
      .field("energy_j", &DeviceEnergy::energy_j, "None unless it was observed throughout.")
      .field("uncertainty_j", &DeviceEnergy::uncertainty_j, "Without the sensor's gain error.")
      .field("observed_j", &DeviceEnergy::observed_j, "The energy outside unobserved_s.")
      .field("unobserved_s", &DeviceEnergy::unobserved_s)
      .field("polled_s", &DeviceEnergy::polled_s, "How long power stood in for a counter.")
      .field("idle_power_w", &DeviceEnergy::idle_power_w, "As given, or as seen without work.");

  Record<Measurement> measurement(module, "Measurement", "What a window held when it was read.");
  measurement.field("name", &Measurement::name)
      .field("begin_unix_s", &Measurement::begin_unix_s)
      .field("elapsed_s", &Measurement::elapsed_s)
      .field("is_open", &Measurement::is_open)
      .field("overlapped", &Measurement::overlapped,
             "Another window holds some of this energy too.")
      .field("units", &Measurement::units, "The samples, tokens or other work that was counted.")
      .field("devices", &Measurement::devices, "In the order of Meter.devices.");
  for_each_figure([&](const char* name, auto getter, const char* doc) {
    measurement.figure(name, getter, doc);
  });

  Record<TimelinePoint>(module, "TimelinePoint", "A mean over the span_s up to unix_s.")
      .field("unix_s", &TimelinePoint::unix_s)
      .field("span_s", &TimelinePoint::span_s, "0 for a single reading.")
      .field("value", &TimelinePoint::value);
}

}  // namespace gputally::bindings
