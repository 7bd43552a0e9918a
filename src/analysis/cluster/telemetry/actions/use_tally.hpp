#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>

#include "analysis/cluster/context.hpp"
#include "analysis/cluster/findings/tally.hpp"
#include "analysis/cluster/telemetry/join.hpp"

namespace gputally::actions {

/// A `Tally` of joined jobs by workload, which also knows how firm its evidence is.
class UseTally {
 public:
  explicit UseTally(const ClusterContext& context) : context_(context), tally_(context) {}

  void add(const JobUse& use, double gpu_s);

  [[nodiscard]] bool empty() const { return tally_.jobs() == 0; }
  [[nodiscard]] double gpu_s() const { return tally_.gpu_s(); }
  /// The largest job of the largest workload.
  [[nodiscard]] const JobUse& example() const;
  [[nodiscard]] std::string sources_text() const;
  /// Sentences, each after a space, about the part that is not measured.
  [[nodiscard]] std::string basis_text() const;
  [[nodiscard]] Finding sized(const Finding& finding) const { return tally_.sized(finding); }

 private:
  const ClusterContext& context_;
  findings::Tally tally_;
  std::map<std::array<std::uint32_t, 3>, std::uint32_t> workloads_;
  std::unordered_map<const Job*, const JobUse*> uses_;
  double apportioned_gpu_s_ = 0;
  double modelled_gpu_s_ = 0;
};

}  // namespace gputally::actions
