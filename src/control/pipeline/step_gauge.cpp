#include "control/pipeline/step_gauge.hpp"

#include <algorithm>

#include "base/median.hpp"

namespace gputally::stages {
namespace {

constexpr std::size_t kLeastSteps = 3;

void add_energy(std::optional<double>& sum_j, std::optional<double> energy_j) {
  sum_j = sum_j && energy_j ? std::optional(*sum_j + *energy_j) : std::nullopt;
}

}  // namespace

StepGauge::StepGauge(const Meter& meter, double least_s)
    : meter_(&meter), least_s_(least_s), windows_{meter.start("step")} {}

void StepGauge::mark() {
  // If a driver hangs the counter passes no window, and the steps have only their times.
  constexpr double kOverdueS = 10;
  windows_.back().end();
  windows_.push_back(meter_->start("step"));
  double unread_s = 0;
  for (const Window& window : windows_) unread_s += window.elapsed_s();
  while (windows_.size() > 1) {
    const Window& oldest = windows_.front();
    unread_s -= oldest.elapsed_s();
    if (!oldest.is_ready() && unread_s < kOverdueS) break;
    steps_.push_back({.time_s = oldest.elapsed_s(),
                      .energy_j = oldest.is_ready() ? oldest.read().gpu_energy_j() : std::nullopt,
                      .steps = 1});
    measured_s_ += oldest.elapsed_s();
    windows_.pop_front();
  }
}

std::optional<StepCost> StepGauge::cost() const {
  if (steps_.size() < kLeastSteps || measured_s_ < least_s_) return std::nullopt;
  return usual_cost(steps_);
}

StepCost usual_cost(std::span<const StepCost> steps) {
  std::vector<double> times_s;
  for (const StepCost& step : steps) times_s.push_back(step.time_s);
  const double longest_s = 2 * *median(std::move(times_s));
  StepCost usual{.energy_j = 0};
  for (const StepCost& step : steps) {
    if (step.time_s > longest_s) continue;
    usual.time_s += step.time_s;
    add_energy(usual.energy_j, step.energy_j);
    ++usual.steps;
  }
  usual.time_s /= usual.steps;
  if (usual.energy_j) *usual.energy_j /= usual.steps;
  return usual;
}

StepCost joint_cost(std::span<const StepCost> ranks) {
  StepCost joint = ranks.front();
  for (const StepCost& rank : ranks.subspan(1)) {
    joint.time_s = std::max(joint.time_s, rank.time_s);
    add_energy(joint.energy_j, rank.energy_j);
    joint.steps = std::min(joint.steps, rank.steps);
  }
  return joint;
}

}  // namespace gputally::stages
