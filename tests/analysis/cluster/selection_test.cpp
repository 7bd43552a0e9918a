#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/cluster.hpp"

namespace gputally {
namespace {

using ::testing::ElementsAre;
using testing::JobSpec;
using testing::TestCluster;
using testing::window;

std::vector<std::string> ids_of(const std::vector<JobSpec>& specs, const JobFilter& filter) {
  const TestCluster cluster(specs, filter);
  std::vector<std::string> ids;
  for (const GpuAttempt& attempt : cluster.selection.gpu_attempts) {
    ids.emplace_back(cluster.table.id_of(*attempt.job));
  }
  return ids;
}

TEST(Selection, FiltersAsSacctDoes) {
  const std::vector<JobSpec> jobs{
      {.id = "12_1", .user = "ada", .nodes = "n[1-3]", .run_s = 1},
      {.id = "12_2", .user = "bob", .nodes = "n4", .state = State::kFailed, .run_s = 1},
      {.id = "123", .user = "", .nodes = "n12", .run_s = 1}};
  EXPECT_THAT(ids_of(jobs, {.job_ids = {"12"}}), ElementsAre("12_1", "12_2"));
  EXPECT_THAT(ids_of(jobs, {.job_ids = {"12_2", "123"}}), ElementsAre("12_2", "123"));
  EXPECT_THAT(ids_of(jobs, {.users = {"nobody"}}), ElementsAre());
  EXPECT_THAT(ids_of(jobs, {.nodes = {"n2"}}), ElementsAre("12_1"));
  EXPECT_THAT(ids_of(jobs, {.users = {"ada", "bob"}, .states = {State::kFailed}}),
              ElementsAre("12_2"));
}

TEST(Selection, AWindowClipsRunsAndKeepsWhatWaitedInIt) {
  const TestCluster cluster({{.gpus = 2, .start_s = 50, .end_s = 250},
                             {.start_s = 0, .end_s = 100},
                             {.submit_s = 150, .start_s = 200, .end_s = 300},
                             {.state = State::kPending, .submit_s = 0},
                             {.state = State::kCancelled, .submit_s = 0, .end_s = 90},
                             {.run_s = 60}},
                            window(100, 200));
  EXPECT_EQ(cluster.selection.attempts, 2);
  EXPECT_EQ(cluster.selection.gpu_s, 200.0);
  EXPECT_EQ(cluster.selection.never_started, 1);
  EXPECT_EQ(cluster.selection.started_later.size(), 1U);
  EXPECT_EQ(cluster.selection.undated, 1);
}

TEST(Selection, AZeroIsAnAnswerOnlyIfNothingIsUnknown) {
  const auto gpu_s_of = [](const std::vector<JobSpec>& jobs) {
    return TestCluster(jobs).selection.gpu_s;
  };
  EXPECT_EQ(gpu_s_of({{.gpus = 0, .run_s = 5}}), 0.0);
  EXPECT_EQ(gpu_s_of({{.state = State::kPending, .submit_s = 0}}), 0.0);
  EXPECT_FALSE(gpu_s_of({{.gpus = {}, .run_s = 5}}));
  EXPECT_FALSE(gpu_s_of({{.gpus = 0, .run_s = 5}, {.gpus = {}, .run_s = 5}}));
  EXPECT_FALSE(gpu_s_of({{.start_s = 0}}));
  EXPECT_EQ(gpu_s_of({{.start_s = 0}, {.gpus = 3, .run_s = 5}}), 15.0);
}

RC_GTEST_PROP(Selection, AdjoiningWindowsAddUp, ()) {
  std::vector<JobSpec> jobs;
  double gpu_s = 0;
  for (int i = *rc::gen::inRange(1, 30); i > 0; --i) {
    const double gpus = *rc::gen::inRange(1, 9);
    const double start_s = *rc::gen::inRange(0, 100);
    const double run_s = *rc::gen::inRange(0, 100);
    jobs.push_back({.gpus = gpus, .start_s = start_s, .end_s = start_s + run_s});
    gpu_s += gpus * run_s;
  }
  const double cut_s = *rc::gen::inRange(0, 200);
  RC_ASSERT(*TestCluster(jobs, window({}, cut_s)).selection.gpu_s +
                *TestCluster(jobs, window(cut_s, {})).selection.gpu_s ==
            gpu_s);
}

}  // namespace
}  // namespace gputally
