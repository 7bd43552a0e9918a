#include "base/parallel.hpp"

#include <functional>
#include <latch>
#include <stdexcept>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <sched.h>

namespace gputally {
namespace {

using ::testing::Each;
using ::testing::ThrowsMessage;

using Tasks = std::vector<std::function<void()>>;

TEST(Parallel, RunsEachTaskOnce) {
  for (const unsigned threads : {0, 1, 3, 100}) {
    std::vector<int> runs(20);
    Tasks tasks;
    for (int& count : runs) tasks.emplace_back([&count] { ++count; });
    run_in_parallel(threads, tasks);
    EXPECT_THAT(runs, Each(1)) << threads;
  }
}

TEST(Parallel, OneThreadIsTheCallers) {
  std::vector<std::thread::id> ran_on;
  run_in_parallel(1, Tasks(3, [&] { ran_on.push_back(std::this_thread::get_id()); }));
  EXPECT_EQ(ran_on, std::vector(3, std::this_thread::get_id()));
}

TEST(Parallel, FinishesTheRestAndRethrowsTheFirstFailureInTheList) {
  // The first task cannot fail until the other thread is past the second.
  std::latch third_ran(1);
  const Tasks tasks{[&] {
                      third_ran.wait();
                      throw std::runtime_error("first");
                    },
                    [] { throw std::runtime_error("second"); }, [&] { third_ran.count_down(); }};
  EXPECT_THAT([&] { run_in_parallel(2, tasks); }, ThrowsMessage<std::runtime_error>("first"));
}

TEST(Parallel, CountsOnlyTheCoresThatAreAllowed) {
  unsigned cores = 0;
  std::jthread([&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    cores = available_cores();
  }).join();
  EXPECT_EQ(cores, 1);
}

}  // namespace
}  // namespace gputally
