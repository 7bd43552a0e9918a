// Measures an epoch and its steps. Without a GPU, run it with GPUTALLY_SIMULATE=1.

#include <chrono>
#include <iostream>
#include <optional>
#include <string>
#include <thread>

#include <gputally/meter.hpp>

namespace {

std::string shown(std::optional<double> figure) {
  return figure ? std::to_string(*figure) : "unknown";
}

void measure() {
  // With CUDA, give it `{.synchronise = [] { cudaDeviceSynchronize(); }}`.
  const gputally::Meter meter;
  for (const gputally::Warning& warning : meter.warnings())
    std::cerr << warning.text << ' ' << warning.remedy << '\n';

  const gputally::Window epoch = meter.start("epoch");
  std::optional<gputally::Window> last_step;
  for (int number = 0; number < 10; ++number) {
    const auto step = meter.window("step");
    std::this_thread::sleep_for(std::chrono::milliseconds(30));  // The work.
    step.add_units(32);
    last_step = step;
  }
  std::cout << "so far: " << shown(epoch.read().gpu_energy_j()) << " J\n";
  epoch.end();

  const gputally::Measurement whole = epoch.read();
  std::cout << "epoch: " << whole.elapsed_s << " s, " << shown(whole.gpu_energy_j()) << " J\n";
  std::cout << "step: " << shown(last_step->read().gpu_j_per_unit()) << " J for each sample\n";
  for (std::size_t place = 0; place < meter.devices().size(); ++place) {
    if (const auto power_w = meter.latest(place, "power_w"))
      std::cout << meter.devices()[place].name << ": " << *power_w << " W\n";
  }
}

}  // namespace

int main() {
  try {
    measure();
  } catch (const gputally::Error& error) {
    std::cerr << error.what() << ". " << error.remedy() << '\n';
    return 1;
  }
}
