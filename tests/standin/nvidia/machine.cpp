#include "machine.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <exception>
#include <stdexcept>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace standin {
namespace {

/// As if the driver had been loaded for some hours.
constexpr double kCounterAtOriginJ = 5e6;
constexpr double kBusyAboveW = 100;
constexpr double kBusyPct = 90;

SharedState* map_state(const std::string& path) {
  if (path.empty()) return new SharedState{};
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0 || ftruncate(file, sizeof(SharedState)) != 0)
    throw std::runtime_error("cannot write " + path);
  void* memory = mmap(nullptr, sizeof(SharedState), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (memory == MAP_FAILED) throw std::runtime_error("cannot map " + path);
  return static_cast<SharedState*>(memory);
}

const Machine* load() try {
  const char* source = std::getenv("NVML_STANDIN");
  auto* loaded = new Machine(read_machine(source != nullptr ? source : R"({"gpus": [{}]})"));
  loaded->state = map_state(loaded->state_path);
  for (Gpu& gpu : loaded->gpus) {
    gpu.whole.gpu = &gpu;
    for (Unit& slice : gpu.slices) slice.gpu = &gpu;
  }
  return loaded;
} catch (const std::exception& error) {
  // A test must not go on with GPUs other than those it described.
  static_cast<void>(std::fprintf(stderr, "NVML_STANDIN: %s\n", error.what()));
  std::abort();
}

double modelled_counter_j(const Gpu& gpu, double time_s) {
  const double ticked_s =
      gpu.tick_s > 0 ? gpu.phase_s + (std::floor((time_s - gpu.phase_s) / gpu.tick_s) * gpu.tick_s)
                     : time_s;
  return kCounterAtOriginJ + (gpu.counter_scale * gpu.sensors[kPower]->area_to(ticked_s));
}

}  // namespace

double monotonic_s() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + (static_cast<double>(now.tv_nsec) * 1e-9);
}

const Machine& machine() {
  // Never destroyed, since threads may call in while the process exits.
  static const Machine* const loaded = load();
  return *loaded;
}

double Machine::now_s() const { return monotonic_s() - origin_s; }

double Gpu::time_of(Event event) const {
  const double set_s = std::atomic_ref(machine().state->events_s[index][event]).load();
  return set_s != 0 ? set_s - machine().origin_s : events_s[event];
}

std::optional<double> Gpu::read(Sensor sensor, double time_s) const {
  if (sensors[sensor]) return sensors[sensor]->at(time_s);
  const auto& power_w = sensors[kPower];
  if (sensor == kAveragePower && derives_average)
    return power_w->area_to(time_s) - power_w->area_to(time_s - 1);
  if (sensor == kGpuUtil && derives_utilisation)
    return power_w->at(time_s) > kBusyAboveW ? kBusyPct : 0;
  return std::nullopt;
}

double Gpu::counter_j(double time_s) const {
  if (recorded_counter_j)
    return recorded_counter_j->at(time_s) + (recorded_counter_j->laps(time_s) * recorded_lap_j);
  if (time_s < time_of(kThaw)) time_s = std::min(time_s, time_of(kFreeze));
  const double reset_s = time_of(kReset);
  return modelled_counter_j(*this, time_s) -
         (time_s >= reset_s ? modelled_counter_j(*this, reset_s) : 0);
}

}  // namespace standin
