#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gputally/measurement.hpp>

#include "base/maybe.hpp"
#include "base/time.hpp"
#include "model/notice.hpp"

/// What one run of one command used.
namespace gputally::job {

/// Why clocks were held down, in the order of the driver's bits.
enum class Brake : std::uint8_t { kPowerCap, kHeat, kHardware, kClockSetting };
inline constexpr std::size_t kBrakeCount = 4;

/// How a GPU's time divides. Idle time is its start, its pauses and its tail. A GPU that never
/// worked has only a start.
struct TimeSplit {
  double working_s = 0;
  /// Busy by its utilisation, but with hardly any SM activity or power.
  double stalled_s = 0;
  double longest_stall_s = 0;
  double idle_start_s = 0;
  double paused_s = 0;
  std::int64_t pauses = 0;
  double longest_pause_s = 0;
  double idle_tail_s = 0;

  [[nodiscard]] double active_s() const { return working_s + stalled_s; }
  [[nodiscard]] double idle_s() const { return idle_start_s + paused_s + idle_tail_s; }
  [[nodiscard]] double observed_s() const { return active_s() + idle_s(); }
};

/// Of the values that are present, weighted by time.
struct TimeMean {
  double sum = 0;
  double weight = 0;

  void add(Maybe<> value, double length_s) {
    if (!value) return;
    sum += *value * length_s;
    weight += length_s;
  }
  [[nodiscard]] Maybe<> value() const { return Maybe<>(sum) / weight; }
};

struct Moment {
  /// The means are from here to the next moment.
  double unix_s = 0;
  double span_s = 0;
  Maybe<> power_w;
  Maybe<> util_pct;
  Maybe<> memory_mib;
};

/// What a device's readings come to.
struct Behaviour {
  TimeSplit split;
  Maybe<> mean_util_pct;
  Maybe<> active_util_pct;
  Maybe<> mean_sm_active_pct;
  Maybe<> peak_memory_mib;
  Maybe<> memory_total_mib;
  Maybe<> peak_temperature_c;
  /// These two are of the whole device.
  Maybe<> peak_power_w;
  Maybe<> power_limit_w;
  /// While it was not idle. Missing if the driver does not tell.
  std::array<Maybe<>, kBrakeCount> braked_s;
  std::vector<Moment> timeline;

  [[nodiscard]] Maybe<> braked_by(Brake brake) const {
    return braked_s.at(static_cast<std::size_t>(brake));
  }
};

struct DeviceUse {
  DeviceInfo info;
  std::string node;
  /// Tells the parts of one GPU apart; empty for a whole device.
  std::string slices;
  Basis basis = Basis::kMeasured;
  /// In Unix time.
  Period period;
  double measured_s = 0;
  Maybe<> energy_j;
  Maybe<> uncertainty_j;
  double observed_j = 0;
  double unobserved_s = 0;
  Maybe<> idle_power_w;
  /// Of its electricity, with the site's PUE.
  Maybe<> cost;
  Maybe<> carbon_g;
  Behaviour behaviour;

  [[nodiscard]] bool is_gpu() const { return info.kind == DeviceKind::kGpu; }
  /// Whether its utilisation is known often enough, and for enough of the run, to speak for all of
  /// it.
  [[nodiscard]] bool was_watched() const {
    return behaviour.timeline.size() >= 5 && behaviour.split.observed_s() >= 0.9 * measured_s;
  }
};

struct RankEnd {
  int rank = 0;
  std::string node;
  /// Missing if it was killed together with gputally.
  std::optional<int> exit_code;
  int signal = 0;
};

/// Where a rate came from. `reason` says why there is no amount, if there is none.
struct RateSource {
  std::string source;
  std::string note;
  std::string reason;
};

/// Of some or all of a run's ranks.
struct JobUse {
  /// In Unix time.
  Period period;
  std::vector<RankEnd> ranks;
  std::vector<DeviceUse> devices;
  std::vector<Notice> notices;
  /// Counted by a server on these ranks' nodes, or by one that the whole job shares.
  Maybe<> local_units;
  Maybe<> shared_units;
  std::string unit_name;
  RateSource price;
  RateSource carbon;
  std::string currency;
  std::vector<std::string> recordings;
};

/// One use in which each physical device counts once, sorted by node and rank.
JobUse combine(std::vector<JobUse> parts);

/// That of the lowest rank that failed, or else 0. Nothing if none failed but some left no status.
std::optional<int> exit_code_of(const JobUse& use);

/// Over the devices of one kind. Missing if there is none, or if any lacks the figure.
Maybe<> total_of(const JobUse& use, DeviceKind kind, Maybe<> DeviceUse::* figure);

/// Less what the GPUs would have drawn idle.
Maybe<> gpu_energy_above_idle_j(const JobUse& use);

/// The sum of all GPUs' splits, each weighted by the share that the job holds.
TimeSplit gpu_time_split(const JobUse& use);

/// The job's own number for a device, or else the driver's: `GPU 0`, `CPU 1`.
std::string label_of(const DeviceUse& device);
/// With its node, if the job has several.
std::string name_of(const DeviceUse& device, const JobUse& use);
std::vector<std::string> nodes_of(const JobUse& use);

}  // namespace gputally::job
