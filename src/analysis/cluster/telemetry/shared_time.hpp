#pragma once

#include <unordered_map>

#include "analysis/cluster/telemetry/exact_sum.hpp"
#include "analysis/cluster/telemetry/node_holds.hpp"

namespace gputally {

/// The holds on a node whose GPUs no label tells, and the time that they share by their GPUs.
/// A hold's part is worked out once, when it leaves, so a step costs the same however many stay.
class SharedTime {
 public:
  void enter(const Hold& hold) {
    gpus_.add(hold.gpus());
    s_at_entry_.emplace(&hold, s_per_gpu_);
  }
  /// Returns its part of what was shared since it entered.
  double leave(const Hold& hold) {
    gpus_.add(-hold.gpus());
    return hold.gpus() * (s_per_gpu_ - s_at_entry_.extract(&hold).mapped()).value();
  }
  void share(double gpu_s) { s_per_gpu_.add((Maybe<>(gpu_s) / gpus()).value_or(0)); }

  [[nodiscard]] bool contains(const Hold& hold) const { return s_at_entry_.contains(&hold); }
  [[nodiscard]] double gpus() const { return gpus_.whole_if_near(); }
  /// Null if there are several, or none.
  [[nodiscard]] const Job* only_job() const {
    return s_at_entry_.size() == 1 ? s_at_entry_.begin()->first->job : nullptr;
  }

 private:
  ExactSum gpus_;
  /// What a hold of one GPU would have been given so far.
  ExactSum s_per_gpu_;
  std::unordered_map<const Hold*, ExactSum> s_at_entry_;
};

}  // namespace gputally
