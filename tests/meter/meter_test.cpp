#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <gputally/meter.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.hpp"
#include "meter/sampler.hpp"
#include "support/fake_gpu.hpp"

namespace gputally {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using testing::FakeGpuPlan;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// Power alone is exact at any load on the machine, which a counter's ticks are not.
const FakeGpuPlan kPolled{.counter = FakeGpuPlan::absent};

std::shared_ptr<meter::Sampler> sampler_of(const std::vector<FakeGpuPlan>& plans,
                                           const std::function<double()>& call = monotonic_s) {
  device::Found found;
  for (const FakeGpuPlan& plan : plans)
    found.devices.push_back(std::make_unique<testing::FakeGpu>(plan, call));
  return std::make_shared<meter::Sampler>(std::move(found), MeterOptions{});
}

double watts_of(const Window& window) {
  const Measurement measured = window.read();
  return measured.gpu_energy_j().value_or(-1) / measured.elapsed_s;
}

int sampler_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    count += name == "gputally" ? 1 : 0;
  }
  return count;
}

bool eventually(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 2000 && !holds(); ++tries) std::this_thread::sleep_for(5ms);
  return holds();
}

TEST(Meter, WindowsNestOverlapAndAddUp) {
  const Meter meter(sampler_of({kPolled, kPolled}), {});
  const Window alone = meter.window("alone");
  const Window outer = meter.begin("outer");
  const Window inner = [&]() -> Window {
    const auto scoped = meter.window("inner");
    std::this_thread::sleep_for(10ms);
    return scoped;
  }();
  EXPECT_FALSE(inner.is_open());
  EXPECT_TRUE(outer.read().is_open);
  EXPECT_NEAR(watts_of(outer), 400, 0.5);
  meter.end("outer");
  EXPECT_NEAR(watts_of(inner), 400, 0.5);
  EXPECT_TRUE(inner.read().overlapped);
  EXPECT_TRUE(outer.read().overlapped);
  EXPECT_FALSE(alone.read().overlapped);
}

TEST(Meter, NamesAreOpenOnce) {
  const Meter meter(sampler_of({}), {});
  meter.begin("a");
  EXPECT_THAT([&] { meter.begin("a"); }, ThrowsMessage<Error>(HasSubstr("'a' is already open")));
  EXPECT_THAT([&] { meter.end("b"); }, ThrowsMessage<Error>(HasSubstr("no window 'b'")));
  meter.find("a")->end();
  EXPECT_FALSE(meter.find("a"));
  EXPECT_TRUE(meter.begin("a").is_open());
}

TEST(Meter, WithNoDeviceEnergyIsMissing) {
  const Window window = Meter(sampler_of({}), {}).start("none");
  EXPECT_GT(window.read().elapsed_s, 0);
  EXPECT_EQ(window.read().gpu_energy_j(), std::nullopt);
}

TEST(Meter, OneBlindGpuLeavesTheTotalMissingAndTheOtherKnown) {
  const Meter meter(
      sampler_of({kPolled, {.counter = FakeGpuPlan::absent, .power = FakeGpuPlan::absent}}), {});
  const Measurement measured = meter.window("w").read();
  EXPECT_TRUE(measured.devices[0].energy_j);
  EXPECT_FALSE(measured.devices[1].energy_j);
  EXPECT_FALSE(measured.gpu_energy_j());
}

TEST(Meter, CountsEnergyPerUnitWithAndWithoutIdlePower) {
  FakeGpuPlan slice = kPolled;
  slice.share = 0.25;
  const Meter meter(sampler_of({slice}), {.idle_power_w = 80});
  const Window window = meter.start("w");
  std::this_thread::sleep_for(5ms);
  window.end();
  EXPECT_FALSE(window.read().gpu_j_per_unit());
  window.add_units(4);
  window.add_units(6);
  const Measurement measured = window.read();
  EXPECT_EQ(measured.devices[0].basis, Basis::kApportioned);
  EXPECT_NEAR(*measured.gpu_j_per_unit() / measured.elapsed_s, 5, 0.01);
  EXPECT_NEAR(*measured.gpu_j_per_unit_above_idle() / measured.elapsed_s, 3, 0.01);
  EXPECT_THROW(window.add_units(-1), Error);
}

TEST(Meter, EdgesCallNoDriverButDoSynchronise) {
  const auto calls = std::make_shared<std::atomic<int>>();
  const auto sampler = sampler_of({{}}, [calls, caller = std::this_thread::get_id()] {
    *calls += std::this_thread::get_id() == caller ? 1 : 0;
    return monotonic_s();
  });
  int waits = 0;
  std::vector<std::string> ended;
  const Meter meter(sampler,
                    {.synchronise = [&] { ++waits; },
                     .on_window_end = [&](const Window& w) { ended.push_back(w.name()); }});
  *calls = 0;
  const Window kept = meter.window("kept");
  meter.start("cancelled").cancel();
  EXPECT_TRUE(kept.read().gpu_energy_j());
  EXPECT_TRUE(kept.is_ready());
  EXPECT_EQ(*calls, 0);
  EXPECT_EQ(waits, 3);
  EXPECT_THAT(ended, ElementsAre("kept"));
}

TEST(Meter, MetersShareOneThreadWhichEndsAfterTheLastWindow) {
  ASSERT_TRUE(eventually([] { return sampler_threads() == 0; }));
  const MeterOptions options{.devices = {.simulated_gpus = 2}};
  std::optional<Window> window;
  {
    const Meter one(options);
    const Meter other(options);
    EXPECT_EQ(&one.sampler(), &other.sampler());
    other.begin("never ended");
    window = one.start("outlives");
  }
  EXPECT_TRUE(eventually([] { return sampler_threads() == 1; }));
  window->end();
  EXPECT_TRUE(eventually([] { return sampler_threads() == 0; }));
  EXPECT_TRUE(window->read().gpu_energy_j());
  EXPECT_EQ(window->read().devices[0].basis, Basis::kModelled);
}

TEST(Meter, IsSafeAcrossThreadsAndForks) {
  const Meter meter(sampler_of({kPolled}), {});
  const Window inherited = meter.start("inherited");
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int i = 0; i < 3; ++i) {
    threads.emplace_back([&meter, name = std::to_string(i)](const std::stop_token& stop) {
      for (int count = 1; !stop.stop_requested(); ++count) {
        meter.begin(name);
        const Window window = meter.end(name);
        if (count % 200 == 0) {
          EXPECT_NEAR(watts_of(window), 200, 1);
        }
      }
    });
  }
  for (int round = 0; round < 10; ++round) {
#ifdef __SANITIZE_ADDRESS__
    // Its allocator can be locked by another thread at the fork.
    threads.clear();
#endif
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      inherited.end();
      const bool is_right = std::abs(watts_of(meter.window("child")) - 200) < 1 &&
                            std::abs(watts_of(inherited) - 200) < 1;
      _exit(is_right ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_TRUE(inherited.is_open());
}

TEST(Meter, AHungDriverCostsTheEnergyAndNotTheJob) {
  const auto is_hung = std::make_shared<std::atomic<bool>>();
  const Meter meter(sampler_of({kPolled},
                               [is_hung] {
                                 is_hung->wait(true);
                                 return monotonic_s();
                               }),
                    {});
  *is_hung = true;
  std::this_thread::sleep_for(20ms);
  EXPECT_FALSE(meter.window("w").read().gpu_energy_j());
  EXPECT_THAT(meter.warnings(), Contains(Field(&Warning::id, "driver-hung")));
  *is_hung = false;
  is_hung->notify_all();
  EXPECT_TRUE(eventually([&] { return meter.window("w").read().gpu_energy_j().has_value(); }));
}

TEST(Meter, GivesTimelinesAndFeeds) {
  const Meter meter(sampler_of({kPolled}), {});
  const auto feed = meter.sampler().subscribe(2);
  ASSERT_TRUE(eventually([&] { return meter.timeline(0, "power_w").size() > 4; }));
  EXPECT_NEAR(meter.timeline(0, "power_w").back().value, 200, 0.5);
  EXPECT_NEAR(meter.energy_timeline(0).back().unix_s, unix_now_s(), 5);
  EXPECT_EQ(meter.latest(0, "gpu_util_pct"), 100);
  EXPECT_EQ(meter.latest(0, "gpu_temperature_c"), std::nullopt);
  EXPECT_THROW(static_cast<void>(meter.latest(0, "watts")), Error);
  EXPECT_THROW(static_cast<void>(meter.latest(1, "power_w")), Error);
  const meter::Feed taken = meter::Sampler::take(*feed);
  EXPECT_EQ(taken.samples.size(), 2);
  EXPECT_GT(taken.dropped, 0);
}

TEST(Meter, RefusesImpossibleOptions) {
  EXPECT_THROW(Meter({.interval_s = 0}), Error);
  EXPECT_THROW(Meter({.interval_s = NAN}), Error);
  EXPECT_THROW(Meter({.timeline_points = 0}), Error);
  EXPECT_THROW(Meter(sampler_of({}), {.idle_power_w = -1}), Error);
}

}  // namespace
}  // namespace gputally
