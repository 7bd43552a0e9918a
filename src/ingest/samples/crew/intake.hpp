#pragma once

#include <cstdint>
#include <vector>

#include "ingest/samples/crew/dispatch.hpp"
#include "ingest/samples/crew/messages.hpp"

namespace gputally::crew {

/// A worker's sums, on their way into the pass.
class Intake {
 public:
  /// Registers their devices and owners, and gives them the pass's numbers. That must be done for
  /// the shares in order, but may be done ahead of their rows, and more than once.
  Intake(Sums sums, const SharedPass& shared);

  [[nodiscard]] const std::vector<LaneSums>& lanes() const { return sums_.lanes; }
  [[nodiscard]] std::uint32_t device_of(const LaneSums& lane) const {
    return devices_.at(lane.number);
  }

  /// Whether one input has two names for a device. A parser keeps rows in order only by name.
  [[nodiscard]] bool has_aliases() const { return has_aliases_; }
  /// What no cue can mend.
  [[nodiscard]] Setback setback() const { return setback_; }
  /// What keeps them from being taken as the pass stands now.
  [[nodiscard]] Setback obstacle() const;
  /// Only without an obstacle. Returns the files of each part.
  std::vector<std::vector<LoadedFile>> take() &&;

 private:
  void renumber();
  [[nodiscard]] bool is_named_alike(const LaneSums& lane, bool has_owners) const;

  Sums sums_;
  const SharedPass& shared_;
  Pass& pass_;
  /// By the worker's numbers.
  std::map<std::uint32_t, std::uint32_t> devices_;
  Setback setback_ = Setback::kNone;
  bool has_aliases_ = false;
};

}  // namespace gputally::crew
