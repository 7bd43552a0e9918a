#pragma once

#include <array>
#include <cstdint>

#include "analysis/cluster/samples/calendar.hpp"
#include "model/telemetry.hpp"

namespace gputally::samples {

inline constexpr auto kSlotMs = static_cast<std::int64_t>(ClusterSlot::kSeconds * 1000);

inline std::int64_t slot_number(std::int64_t time_ms) { return steps_in(time_ms, kSlotMs); }
inline std::int64_t end_of_slot_ms(std::int64_t time_ms) {
  return (slot_number(time_ms) + 1) * kSlotMs;
}
inline bool adds_to_slots(const Device& device) { return device.is_dated && !device.is_node; }

/// Finds the slots of one device. It remembers two, since steps lead from one into the next.
class SlotFinder {
 public:
  ClusterSlot& at(Telemetry& telemetry, std::int64_t time_ms) {
    const std::int64_t number = slot_number(time_ms);
    Known& known = known_[number & 1];
    if (known.slot == nullptr || known.number != number)
      known = {.number = number, .slot = &telemetry.slots[number]};
    return *known.slot;
  }

 private:
  struct Known {
    std::int64_t number = 0;
    ClusterSlot* slot = nullptr;
  };

  std::array<Known, 2> known_;
};

inline void add_energy(UsageSummary& usage, ClusterSlot& slot, Activity activity,
                       std::int64_t energy, std::int64_t length_ms) {
  usage.energy[static_cast<std::size_t>(activity)] += energy;
  usage.metered_ms += length_ms;
  // Whole 1024ths of a joule add up to the same in any order.
  constexpr auto kUnitsPerJoule = static_cast<std::int64_t>(UsageSummary::kEnergyUnitsPerJoule);
  const std::int64_t whole_j = energy / kUnitsPerJoule;
  const std::int64_t parts =
      ((energy % kUnitsPerJoule * 1024) + (kUnitsPerJoule / 2)) / kUnitsPerJoule;
  slot.energy_j += static_cast<double>(whole_j) + (static_cast<double>(parts) / 1024);
  slot.metered_ms += length_ms;
}

}  // namespace gputally::samples
