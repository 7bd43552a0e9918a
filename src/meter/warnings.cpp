#include "meter/warnings.hpp"

#include <cmath>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/time.hpp"

namespace gputally::meter {
namespace {

constexpr const char* kCheck = "`gputally doctor --check` tests the sensors.";
constexpr double kComparedS = 4;
/// Twice the gain error that a sensor can have.
constexpr double kDisagreement = 0.1;

}  // namespace

std::string label_of(const DeviceInfo& device) {
  switch (device.kind) {
    case DeviceKind::kGpu:
      return fmt::format("GPU {}", device.ordinals.empty() ? device.index : device.ordinals[0]);
    case DeviceKind::kCpu:
      return fmt::format("CPU {}", device.index);
    case DeviceKind::kDram:
      return fmt::format("DRAM {}", device.index);
    case DeviceKind::kBoard:
      break;
  }
  return "Board";
}

void add_warnings(const DeviceInfo& device, const ChannelStatus& status,
                  std::vector<Warning>& all) {
  const auto warn = [&](const char* id, const std::string& text, const char* remedy) {
    all.push_back({.id = id, .text = label_of(device) + text, .remedy = remedy});
  };
  const CounterHealth& counter = status.counter;
  if (status.was_lost)
    warn("device-lost", " dropped out.", "Look for Xid or other driver errors in `dmesg`.");
  if (status.totals.unobserved_s > 0) {
    warn("energy-unobserved",
         fmt::format(" told neither energy nor power for {}, so totals over that time are unknown.",
                     readable_duration(status.totals.unobserved_s)),
         "`gputally doctor` lists the sensors and what keeps them from being read.");
  }
  if (counter.has_frozen)
    warn("counter-frozen", "'s energy counter stood still, and was not used meanwhile.", kCheck);
  if (counter.jumps > 0) {
    warn("counter-jumped",
         fmt::format("'s energy counter was reset or jumped {}; those steps were not used.",
                     counted(counter.jumps, "time")),
         kCheck);
  }
  if (counter.contradictions > 0) {
    warn("counter-contradicted",
         "'s energy counter was several times off its power readings, which were used instead.",
         kCheck);
  }
  const double by_chance_j =
      (kDisagreement * counter.counter_j) + (3 * std::sqrt(counter.integrated_variance_j2));
  if (counter.compared_s >= kComparedS &&
      std::abs(counter.counter_j - counter.integrated_j) > by_chance_j) {
    warn("counter-disagrees",
         fmt::format("'s energy counter gave {:.0f} J where its power readings add up to {:.0f} J. "
                     "The counter was used.",
                     counter.counter_j, counter.integrated_j),
         kCheck);
  }
}

Warning hung_driver_warning() {
  return {.id = "driver-hung",
          .text = "A call to a driver did not return for seconds, so some energy is unknown.",
          .remedy = "See whether nvidia-smi hangs too, and look for driver errors in `dmesg`."};
}

}  // namespace gputally::meter
