#include <stdexcept>

#include <gmock/gmock.h>
#include <gputally/lease.hpp>
#include <gputally/power_tuner.hpp>
#include <gputally/window_log.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.hpp"
#include "support/scratch.hpp"

namespace gputally::testing {
namespace {

/// With the real meter and lease, on a simulated GPU of 150 to 400 W.
class SimulatedPowerTuner : public ::testing::Test {
 protected:
  static PowerTunerOptions options() {
    return {.objective = {.goal = PowerGoal::kEnergy}, .meter = {.devices = {.simulated_gpus = 1}}};
  }

  static std::optional<double> limit_w() {
    return GpuLease(options().meter.devices).gpus().at(0).found_limit_w;
  }

  static void run_until(PowerTuner& tuner, const std::function<bool()>& is_done) {
    const double deadline_s = monotonic_s() + 120;
    while (!is_done()) {
      ASSERT_LT(monotonic_s(), deadline_s);
      simulate_work(0.02);
      tuner.step();
    }
  }

  Scratch scratch;

 private:
  ScopedVariable state_{"GPUTALLY_STATE_DIR", scratch.path()};
  // A lease would otherwise find the machine's own daemon.
  ScopedVariable root_{"GPUTALLY_SYSTEM_ROOT", scratch.path()};
  ScopedVariable socket_{"GPUTALLYD_SOCKET", std::nullopt};
  ScopedVariable address_{"GPUTALLYD_ADDRESS", std::nullopt};
  ScopedVariable zeusd_socket_{"ZEUSD_SOCK_PATH", std::nullopt};
  ScopedVariable zeusd_address_{"ZEUSD_HOST_PORT", std::nullopt};
};

TEST_F(SimulatedPowerTuner, PutsTheLimitBackAfterAnExceptionButNotFromAForkedChild) {
  const std::string log_path = scratch.path() + "/windows.csv";
  const auto job = [&] {
    PowerTunerOptions logged = options();
    const WindowLog log(log_path, logged.meter);
    std::optional<PowerTuner> tuner(logged);
    // Later, the tuner may have asked for 400 W again and not have been given it yet.
    run_until(*tuner, [] { return limit_w() < 400; });
    if (const pid_t child = fork(); child == 0) {
      tuner->step();
      const bool is_off = tuner->finish().state == PowerTunerState::kOff;
      tuner.reset();
      _exit(is_off ? 0 : 1);
    } else {
      int status = -1;
      waitpid(child, &status, 0);
      EXPECT_EQ(status, 0);
    }
    EXPECT_LT(limit_w(), 400);
    run_until(*tuner, [&] { return tuner->result().points.size() > 1; });
    throw std::runtime_error("the job fails");
  };
  EXPECT_THROW(job(), std::runtime_error);
  EXPECT_EQ(limit_w(), 400);

  const PowerProfile profile = read_power_profile(log_path);
  EXPECT_TRUE(profile.is_simulated);
  EXPECT_GE(profile.points.size(), 2);
  EXPECT_EQ(profile.points.at(0).limit_w, 400);
}

TEST_F(SimulatedPowerTuner, WithoutAGpuSaysSoOnceAndLetsTheJobRun) {
  ::testing::internal::CaptureStderr();
  PowerTuner tuner({.meter = {.devices = {.gpus = std::vector<int>{}}}});
  for (int step = 0; step < 100; ++step) tuner.step();
  const PowerResult result = tuner.finish();
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::MatchesRegex("gputally: The power limit is not tuned, [^\n]*\n"));
  EXPECT_EQ(result.state, PowerTunerState::kOff);
  EXPECT_EQ(result.steps, 100);
}

TEST_F(SimulatedPowerTuner, RefusesImpossibleOptions) {
  const Rates rates(RateKind::kCarbon, "400");
  for (const PowerTunerOptions& impossible :
       std::vector<PowerTunerOptions>{{.objective = {.eta = 2}},
                                      {.ranks = {.size = 2}},
                                      {.ranks = {.rank = 1}},
                                      {.chase = ChaseOptions{.rates = rates, .replay_speed = 60}},
                                      {.limit_step_w = 0},
                                      {.min_limit_w = 300, .max_limit_w = 200},
                                      {.settle_s = -1}})
    EXPECT_THROW(PowerTuner{impossible}, Error);
}

}  // namespace
}  // namespace gputally::testing
