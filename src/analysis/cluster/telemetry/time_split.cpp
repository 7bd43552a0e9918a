#include "analysis/cluster/telemetry/time_split.hpp"

#include <numeric>

namespace gputally {
namespace {

/// The sum of the values that are present.
Maybe<> plus(Maybe<> a, Maybe<> b) { return (a + b).or_else(a).or_else(b); }

}  // namespace

void TimeSplit::add(const TimeSplit& other) {
  for (std::size_t i = 0; i < kPartCount; ++i) {
    add(static_cast<Part>(i), other.gpu_s[i], other.energy_j[i]);
  }
}

void TimeSplit::add(Part part, double seconds, Maybe<> joules) {
  const auto i = static_cast<std::size_t>(part);
  gpu_s[i] += seconds;
  energy_j[i] = plus(energy_j[i], joules);
}

void TimeSplit::scale_time(double factor) {
  for (double& seconds : gpu_s) seconds *= factor;
}

double TimeSplit::active_s() const { return seconds(Part::kWorking) + seconds(Part::kStalled); }

double TimeSplit::idle_s() const {
  double sum_s = 0;
  for (std::size_t i = 0; i < kPartCount; ++i) {
    if (is_idle(static_cast<Part>(i))) sum_s += gpu_s[i];
  }
  return sum_s;
}

double TimeSplit::total_s() const { return std::accumulate(gpu_s.begin(), gpu_s.end(), 0.0); }

Maybe<> TimeSplit::active_j() const { return plus(joules(Part::kWorking), joules(Part::kStalled)); }

Maybe<> TimeSplit::idle_j() const {
  Maybe<> sum_j;
  for (std::size_t i = 0; i < kPartCount; ++i) {
    if (is_idle(static_cast<Part>(i))) sum_j = plus(sum_j, energy_j[i]);
  }
  return sum_j;
}

Maybe<> TimeSplit::total_j() const {
  return std::accumulate(energy_j.begin(), energy_j.end(), Maybe<>{}, plus);
}

}  // namespace gputally
