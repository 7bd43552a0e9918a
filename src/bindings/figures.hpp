#pragma once

#include <gputally/measurement.hpp>

namespace gputally::bindings {

/// Calls `define(name, getter, doc)` for each total that `Measurement` and `Window` both have.
template <typename Define>
void for_each_figure(const Define& define) {
  using enum DeviceKind;
  define(
      "gpu_energy_j", [](const Measurement& m) { return m.gpu_energy_j(); },
      "Of all the GPUs. None if there are none, or if any went unobserved.");
  define(
      "gpu_uncertainty_j", [](const Measurement& m) { return m.uncertainty_j(kGpu); },
      "Either way, from the sensors' resolution in time.");
  define(
      "gpu_energy_above_idle_j", [](const Measurement& m) { return m.gpu_energy_above_idle_j(); },
      "Less what the GPUs would have drawn idle. None until their idle power is known.");
  define(
      "gpu_j_per_unit", [](const Measurement& m) { return m.gpu_j_per_unit(); },
      "None without units.");
  define(
      "gpu_j_per_unit_above_idle",
      [](const Measurement& m) { return m.gpu_j_per_unit_above_idle(); },
      "None without units, or until the idle power is known.");
  define(
      "cpu_energy_j", [](const Measurement& m) { return m.energy_j(kCpu); },
      "Of the whole CPU packages, whoever used them.");
  define(
      "dram_energy_j", [](const Measurement& m) { return m.energy_j(kDram); },
      "Of the packages' memory.");
  define(
      "board_energy_j", [](const Measurement& m) { return m.energy_j(kBoard); },
      "Of a whole module or platform, which holds the others.");
}

}  // namespace gputally::bindings
