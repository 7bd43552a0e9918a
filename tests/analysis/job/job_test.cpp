#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "analysis/job/device_tally.hpp"
#include "analysis/job/findings.hpp"

namespace gputally::job {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Stage {
  int length_s = 0;
  Maybe<> util_pct;
  double power_w = 300;
  unsigned brakes = 0;
};

/// A GPU with a limit of 400 W that is read once a second.
DeviceUse gpu_through(const std::vector<Stage>& stages, int index = 0) {
  DeviceTally tally(1, 1);
  int time_s = 0;
  for (const Stage& stage : stages) {
    Reading reading{.brakes = stage.brakes};
    reading.values[index_of(Metric::kGpuUtil)] = stage.util_pct;
    reading.values[index_of(Metric::kPower)] = stage.power_w;
    reading.values[index_of(Metric::kPowerLimit)] = 400;
    for (int second = 0; second < stage.length_s; ++second) {
      reading.time_s = time_s++;
      tally.add(reading, {});
    }
  }
  return {.info = {.uuid = std::to_string(index), .index = index},
          .period = {.begin_s = 0, .end_s = 1.0 * time_s},
          .measured_s = 1.0 * time_s,
          .behaviour = tally.finish(0, time_s)};
}

std::vector<Finding> findings_for(std::vector<DeviceUse> gpus) {
  return findings_of({.devices = std::move(gpus)}, {}, true);
}

std::vector<std::string> ids_for(const std::vector<Stage>& stages) {
  std::vector<std::string> ids;
  for (const Finding& finding : findings_for({gpu_through(stages)})) ids.push_back(finding.id);
  return ids;
}

// NOLINTBEGIN(modernize-use-designated-initializers): stages read best as a table
TEST(DeviceTally, SplitsIdleTimeIntoStartPausesAndTail) {
  const Behaviour gpu =
      gpu_through({{30, 0}, {10, 80}, {4, 0}, {10, 40}, {6, 0}, {20, 90}, {20, 0}}).behaviour;
  EXPECT_EQ(gpu.split.idle_start_s, 30);
  EXPECT_EQ(gpu.split.working_s, 40);
  EXPECT_EQ(gpu.split.paused_s, 10);
  EXPECT_EQ(gpu.split.pauses, 2);
  EXPECT_EQ(gpu.split.longest_pause_s, 6);
  EXPECT_EQ(gpu.split.idle_tail_s, 20);
  EXPECT_EQ(gpu.mean_util_pct, 30.0);
  EXPECT_EQ(gpu.active_util_pct, 75.0);
}

TEST(DeviceTally, TimeWithoutAReadingIsNotIdle) {
  EXPECT_EQ(gpu_through({{10, 90}, {50, {}}}).behaviour.split.observed_s(), 10);
  DeviceTally tally(1, 1);
  Reading idle;
  idle.values[index_of(Metric::kGpuUtil)] = 0;
  tally.add(idle, {});
  EXPECT_EQ(tally.finish(0, 6).split.observed_s(), 0);
}

TEST(DeviceTally, ALongTimelineStaysShortAndKeepsItsEnergy) {
  const auto timeline = gpu_through({{5000, 90, 300}, {2001, 0, 100}}).behaviour.timeline;
  EXPECT_LE(timeline.size(), DeviceTally::kMostMoments);
  for (const auto& moments : {timeline, coarsened(timeline, 7)}) {
    double energy_j = 0;
    for (const Moment& moment : moments) energy_j += moment.power_w.value_or(0) * moment.span_s;
    EXPECT_NEAR(energy_j, 1'700'100, 0.01);
  }
}

TEST(JobFindings, EachRuleFiresAndItsLookAlikeDoesNot) {
  EXPECT_THAT(ids_for({{100, 0}}), ElementsAre("never-used-gpus"));
  EXPECT_THAT(ids_for({{100, {}}}), IsEmpty());
  EXPECT_THAT(ids_for({{25, 0}, {45, 90}, {30, 0}}), ElementsAre("idle-tails", "idle-start"));
  EXPECT_THAT(ids_for({{10, 0}, {80, 90}, {10, 0}}), IsEmpty());
  EXPECT_THAT(ids_for({{1800, 0}, {20'000, 90}}), ElementsAre("idle-start"));
  EXPECT_THAT(ids_for({{30, 90}, {40, 0}, {30, 90}}), ElementsAre("idle-pauses"));
  EXPECT_THAT(ids_for({{100, 10}}), ElementsAre("low-utilisation"));
  EXPECT_THAT(ids_for({{100, 20}}), IsEmpty());
  EXPECT_THAT(ids_for({{100, 90}, {600, 100, 80}}), ElementsAre("stalled-jobs"));
  EXPECT_THAT(ids_for({{100, 90}, {100, 100, 80}}), IsEmpty());
  EXPECT_THAT(ids_for({{90, 90}, {10, 90, 300, 2}}), ElementsAre("throttled-gpus"));
  // Running at the power cap is what a busy GPU does.
  EXPECT_THAT(ids_for({{100, 99, 400, 1}}), IsEmpty());
}

TEST(JobFindings, NoHourCountsTwice) {
  const auto findings =
      findings_for({gpu_through({{900, 0}, {1800, 10}, {900, 0}}), gpu_through({{3600, 0}}, 1)});
  std::vector<double> hours;
  hours.reserve(findings.size());
  for (const Finding& finding : findings) hours.push_back(finding.gpu_hours);
  EXPECT_THAT(hours, ElementsAre(1, 0.25, 0.25, 0.25));
  EXPECT_EQ(findings.front().command, "#SBATCH --gres=gpu:1");
}
// NOLINTEND(modernize-use-designated-initializers)

JobUse part(const char* node, Period period, Maybe<> energy_j) {
  return {.period = period,
          .devices = {{.info = {.uuid = "GPU-a"},
                       .node = node,
                       .period = period,
                       .measured_s = period.length_s(),
                       .energy_j = energy_j}}};
}

Maybe<> total_j(std::vector<JobUse> parts) {
  return total_of(combine(std::move(parts)), DeviceKind::kGpu, &DeviceUse::energy_j);
}

TEST(Combine, CountsADeviceOnceForAnyInstant) {
  const Period first{.begin_s = 0, .end_s = 10};
  EXPECT_EQ(total_j({part("a", {.begin_s = 2, .end_s = 8}, 60), part("a", first, 100)}), 100.0);
  EXPECT_EQ(total_j({part("a", first, 100), part("a", {.begin_s = 11, .end_s = 15}, 40)}), 140.0);
  EXPECT_EQ(total_j({part("a", first, 100), part("b", first, 100)}), 200.0);
  EXPECT_FALSE(total_j({part("a", first, 100), part("b", first, {})}));
}

}  // namespace
}  // namespace gputally::job
