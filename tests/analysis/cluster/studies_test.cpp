#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "analysis/cluster/studies/across_users.hpp"
#include "analysis/cluster/studies/habits.hpp"
#include "analysis/cluster/studies/job_profile.hpp"
#include "analysis/cluster/studies/outcomes.hpp"
#include "analysis/cluster/studies/workloads.hpp"
#include "support/cluster.hpp"

namespace gputally::studies {
namespace {

using ::testing::ElementsAre;
using testing::JobSpec;
using testing::TestCluster;

std::vector<std::int64_t> counts(std::span<const Tally> tallies) {
  std::vector<std::int64_t> attempts;
  for (const Tally& tally : tallies) attempts.push_back(tally.attempts());
  return attempts;
}

TEST(Classes, SizesMeetAtTheirLabels) {
  const std::vector<std::pair<double, std::string_view>> sizes{
      {0.99, "under 1"}, {1, "1"},           {1.5, "2"},          {2, "2"},
      {3, "3 to 8"},     {8, "3 to 8"},      {9, "9 to 64"},      {64, "9 to 64"},
      {65, "65 to 255"}, {255, "65 to 255"}, {256, "256 or more"}};
  for (const auto& [gpus, label] : sizes) EXPECT_EQ(kSizeClasses.at(size_class_of(gpus)), label);
}

const std::vector<JobSpec> kEveryTrap{
    {.gpus = 2, .submit_s = 0, .eligible_s = 100, .start_s = 110, .end_s = 3710},
    {.state = State::kTimeout, .submit_s = 0, .start_s = 30, .end_s = 7230},
    {.state = State::kPreempted, .gpus = 4, .submit_s = 0, .start_s = 20, .end_s = 1820},
    {.state = State::kCancelled, .gpus = 8, .submit_s = 0, .end_s = 500},
    {.state = State::kRunning, .submit_s = 0, .start_s = 40, .run_s = 4 * kHour},
    {.state = State::kFailed, .gpus = 0, .submit_s = 0, .start_s = 5, .end_s = 12},
    {.gpus = {}, .submit_s = 0, .start_s = 1, .end_s = 1000}};

TEST(JobProfile, ByDefaultOnlyFinishedRunsHaveDurations) {
  const JobSummary summary = job_profiles(TestCluster(kEveryTrap).selection, false).own.summary;
  EXPECT_EQ(summary.mean_run_s, (3600.0 + 7200 + 1800) / 3);
  EXPECT_EQ(summary.max_run_s, 7200.0);
  EXPECT_EQ(summary.mean_wait_s, (10.0 + 30 + 20 + 40) / 4);
  EXPECT_EQ(summary.mean_gpus, 16.0 / 5);
  EXPECT_EQ(summary.failed_attempts_share, 1.0 / 4);
  EXPECT_EQ(summary.failed_gpu_hours_share, 2.0 / 6);
}

TEST(JobProfile, AsPublishedEveryRowHasADurationAndAnOutcome) {
  const JobSummary summary = job_profiles(TestCluster(kEveryTrap).selection, true).own.summary;
  EXPECT_EQ(summary.mean_run_s, (3600.0 + 7200 + 1800 + 0 + 14400) / 5);
  EXPECT_EQ(summary.mean_wait_s, (110.0 + 30 + 20 + 500 + 40) / 5);
  EXPECT_EQ(summary.failed_attempts_share, 3.0 / 5);
  EXPECT_EQ(summary.failed_gpu_hours, 8.0);
}

TEST(JobProfile, ComparableFiguresWaitFromSubmissionAndFailWhenInterrupted) {
  const JobSummary summary =
      job_profiles(TestCluster(kEveryTrap).selection, false).comparable.summary;
  EXPECT_EQ(summary.max_run_s, 7200.0);
  EXPECT_EQ(summary.mean_wait_s, (110.0 + 30 + 20 + 40) / 4);
  EXPECT_EQ(summary.failed_attempts_share, 2.0 / 4);
}

TEST(JobProfile, AJobWhoseGpusAreUnknownIsNoCpuJob) {
  const JobSummary summary = job_profiles(TestCluster(kEveryTrap).selection, false).own.summary;
  EXPECT_EQ(summary.attempts, 7.0);
  EXPECT_EQ(summary.cpu_attempts, 1.0);
  EXPECT_EQ(summary.cpu_median_run_s, 7.0);
  EXPECT_EQ(summary.cpu_failed_attempts_share, 1.0);
  EXPECT_FALSE(
      job_profiles(TestCluster({kEveryTrap.back()}).selection, false).own.summary.cpu_attempts);
}

TEST(JobProfile, WithoutStatesNothingIsSaidToHaveFailed) {
  const TestCluster cluster({{.state = State::kUnknown, .run_s = 60}});
  const JobSummary summary = job_profiles(cluster.selection, true).own.summary;
  EXPECT_FALSE(summary.failed_attempts_share);
  EXPECT_FALSE(summary.completed_gpu_hours);
}

TEST(JobProfile, AWindowClipsGpuTimeButNotDurations) {
  const TestCluster cluster({{.gpus = 2, .start_s = 0, .end_s = 3 * kHour}},
                            {.since_s = testing::kMonday + (2 * kHour)});
  const JobSummary summary = job_profiles(cluster.selection, false).own.summary;
  EXPECT_EQ(summary.completed_gpu_hours, 2.0);
  EXPECT_EQ(summary.median_run_s, 3 * kHour);
}

TEST(JobProfile, CurvesReachAsFarAsTheData) {
  const TestCluster cluster({{.gpus = 0.25, .run_s = 1},
                             {.gpus = 0.3, .run_s = 1},
                             {.gpus = 6, .run_s = 2},
                             {.gpus = 1025, .run_s = (1 << 22) + 1}});
  const JobProfile profile = job_profiles(cluster.selection, false).own;
  ASSERT_EQ(profile.time_curve.size(), 24);
  EXPECT_EQ(profile.time_curve[0].run_share, 0.5);
  EXPECT_EQ(profile.time_curve[22].run_share, 0.75);
  EXPECT_FALSE(profile.time_curve[0].wait_share);

  std::vector<double> rises;
  std::int64_t so_far = 0;
  for (const SizePoint& point : profile.size_curve) {
    if (std::exchange(so_far, point.tally.attempts()) < point.tally.attempts()) {
      rises.push_back(point.up_to_gpus);
    }
  }
  EXPECT_THAT(rises, ElementsAre(0.25, 0.5, 6, 2048));
}

Box box_of(const std::vector<double>& sizes) {
  JobSpread spread;
  for (const double gpus : sizes) spread.add({.gpus = gpus}, Method::kDefault);
  spread.close();
  return spread.size_box();
}

TEST(Box, WhiskersStopAtTheLastValueWithinReach) {
  const Box box = box_of({1, 8, 9, 10, 11, 12, 13, 19, 64});
  EXPECT_EQ(box.low_whisker, 8.0);
  EXPECT_EQ(box.low_quartile, 9.0);
  EXPECT_EQ(box.high_quartile, 13.0);
  EXPECT_EQ(box.high_whisker, 19.0);
  EXPECT_EQ(box_of({1, 1, 1, 101}).high_whisker, 26.0);
}

std::vector<std::string> described(const Workloads& found) {
  std::vector<std::string> types;
  types.reserve(found.types.size());
  for (const Workload& type : found.types) {
    types.push_back(type.name + " " + std::to_string(type.tally.attempts()));
  }
  return types;
}

TEST(Workloads, TheFirstRuleWinsThenTheInput) {
  TestCluster cluster(
      {{.name = "Run_EVAL", .workload = "Debug", .gpus = 64, .run_s = 1},
       {.workload = "Eval", .run_s = 1},
       {.partition = "big", .name = "llama", .gpus = 64, .run_s = 100},
       {.partition = "big", .name = "llama", .workload = "SFT", .gpus = 8, .run_s = 1},
       {.partition = "dev", .name = "llama", .gpus = 64, .run_s = 0}});
  cluster.site.workload_rules = {{.type = "Eval", .names = {"test*", "*eval*"}},
                                 {.type = "Pretrain", .partitions = {"big", ""}, .min_gpus = 64}};
  EXPECT_THAT(described(workloads(cluster.context)),
              ElementsAre("Pretrain 1", "Eval 2", "SFT 1", "(no type) 1"));
}

TEST(Workloads, ThereAreNoneIfNoRuleMatches) {
  TestCluster cluster({{.name = "train", .gpus = 2, .run_s = 1}});
  cluster.site.workload_rules = {{.type = "Small", .max_gpus = 1}};
  EXPECT_TRUE(workloads(cluster.context).types.empty());
}

TEST(Workloads, TheSmallestOfVeryManyArePooled) {
  std::vector<JobSpec> specs;
  for (int i = 1; i <= 50; ++i) specs.push_back({.workload = std::to_string(i), .run_s = i});
  const Workloads found = workloads(TestCluster(specs).context);
  EXPECT_EQ(described(found).front(), "50 1");
  EXPECT_EQ(described(found).back(), "(other types) 10");
  EXPECT_EQ(found.types.back().median_run_s, 5.5);
}

const std::vector<JobSpec> kEveryEnding{{.launch = Launch::kBatch, .run_s = 30},
                                        {.launch = Launch::kInteractive, .run_s = 31},
                                        {.state = State::kCancelled, .run_s = 60},
                                        {.state = State::kFailed, .run_s = 60},
                                        {.state = State::kOutOfMemory, .run_s = 60},
                                        {.state = State::kTimeout, .run_s = 60},
                                        {.state = State::kNodeFail, .run_s = 60},
                                        {.id = "again", .state = State::kRequeued, .run_s = 60},
                                        {.id = "again", .run_s = 60},
                                        {.id = "never", .state = State::kRequeued, .run_s = 60},
                                        {.id = "never", .state = State::kFailed, .run_s = 60},
                                        {.state = State::kRunning, .run_s = 60},
                                        {.state = State::kCancelled}};

TEST(Habits, ByDefaultIdeMeansInteractive) {
  const Habits found = habits(TestCluster(kEveryEnding).context, false);
  EXPECT_THAT(counts(found.by_life_cycle), ElementsAre(2, 1, 3, 1, 1, 3));
  EXPECT_EQ(found.unclassed.attempts(), 2);
}

TEST(Habits, AsPublishedShortRunsAndRepeatsAreDroppedAndIdeIsTheRest) {
  const Habits found = habits(TestCluster(kEveryEnding).context, true);
  EXPECT_THAT(counts(found.by_life_cycle), ElementsAre(2, 1, 1, 3, 0, 0));
  EXPECT_EQ(found.all.attempts(), 8);
  EXPECT_EQ(found.unclassed.attempts(), 6);
}

TEST(Habits, TheSameIdOnAnotherClusterIsNoRepeat) {
  TestCluster cluster(
      {{.id = "7", .state = State::kFailed, .run_s = 60}, {.id = "7", .run_s = 60}});
  cluster.table.jobs[0].cluster = cluster.table.symbols.intern("other");
  EXPECT_THAT(kept_by_supercloud(cluster.selection), ElementsAre(true, true));
}

TEST(Habits, IdeIsUnknownWhereTheInputDoesNotSayHowJobsBegan) {
  const Habits found =
      habits(TestCluster({{.launch = Launch::kArray, .run_s = 60}}).context, false);
  EXPECT_THAT(found.tells_life_cycle, ElementsAre(true, true, true, false, true, true));
}

TEST(AcrossUsers, ConcentrationAndVariation) {
  const TestCluster cluster({{.user = "ada", .run_s = kHour},
                             {.user = "ada", .run_s = 3 * kHour},
                             {.user = "ada", .run_s = 5 * kHour},
                             {.user = "bob", .state = State::kFailed, .run_s = kHour},
                             {.user = "", .run_s = 100 * kHour}});
  const Habits found = habits(cluster.context, false);
  const Concentration hours(found.users, Weight::kGpuHours);
  EXPECT_DOUBLE_EQ(*hours.top_share(5), 0.9);
  EXPECT_DOUBLE_EQ(*hours.lightest_share(0.75), 0.55);
  EXPECT_NEAR(*hours.gini(), 0.4, 1e-12);
  EXPECT_DOUBLE_EQ(*Concentration(found.users, Weight::kAttempts).top_share(20), 0.75);
  EXPECT_DOUBLE_EQ(*user_runs(found.users).median_variation, 2.0 / 3);
  EXPECT_EQ(user_runs(found.users).median_mean_run_s, 2 * kHour);
}

TEST(AcrossUsers, ManyUsersAreAveragedInBandsMostMatureFirst) {
  std::vector<JobSpec> specs;
  specs.reserve(200);
  for (int i = 0; i < 200; ++i) {
    specs.push_back({.user = std::to_string(i),
                     .state = i < 197 ? State::kFailed : State::kCompleted,
                     .run_s = 60});
  }
  const auto bands = life_cycle_bands(habits(TestCluster(specs).context, false).users, {});
  ASSERT_EQ(bands.size(), 100);
  EXPECT_EQ(bands[0].shares[0], 1.0);
  EXPECT_EQ(bands[1].shares[0], 0.5);
  EXPECT_EQ(bands[1].users_share, 0.01);
}

std::vector<JobSpec> any_jobs() {
  std::vector<JobSpec> specs(*rc::gen::inRange<std::size_t>(1, 60));
  const auto below = [](int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); };
  for (JobSpec& spec : specs) {
    spec = {.id = std::to_string(below(80)),
            .user = std::to_string(below(9)),
            .workload = std::string(1, static_cast<char>('a' + below(5))),
            .state = static_cast<State>(below(kStateCount)),
            .launch = static_cast<Launch>(below(kLaunchCount)),
            .gpus = std::ldexp(1 + below(3), below(14) - 3),
            .run_s = below(5) == 0 ? Maybe<>{} : below(100)};
  }
  return specs;
}

RC_GTEST_PROP(Studies, PartsSumToTheWhole, (bool as_published)) {
  const TestCluster cluster(any_jobs());
  const auto check = [&](const Tally& sum) {
    RC_ASSERT(sum.attempts() == std::ssize(cluster.selection.gpu_attempts));
    RC_ASSERT(sum.gpu_hours() == cluster.selection.gpu_s / kHour);
  };
  const JobProfile profile = job_profiles(cluster.selection, as_published).own;
  check(sum_of(profile.by_size));
  check(profile.size_curve.back().tally);

  const Outcomes& outcomes = profile.outcomes;
  check(outcomes.ended() + outcomes.of(Outcome::kUnfinished) + outcomes.of(Outcome::kUnknown));

  const Habits found = habits(cluster.context, as_published);
  check(sum_of(found.by_life_cycle) + found.unclassed);

  const Habits published = habits(cluster.context, true);
  const SuperCloudClasses classes = supercloud_classes(cluster.selection);
  RC_ASSERT(sum_of(classes.by_size).attempts() == published.all.attempts());
  RC_ASSERT(classes.by_life_cycle[0].gpu_hours() == published.by_life_cycle[0].gpu_hours());

  Tally typed;
  for (const Workload& type : workloads(cluster.context).types) typed += type.tally;
  check(typed);
}

RC_GTEST_PROP(Studies, RepeatsAreThoseThatAPlainSearchFinds, ()) {
  const std::vector<JobSpec> specs = any_jobs();
  const std::vector<bool> kept = kept_by_supercloud(TestCluster(specs).selection);
  for (std::size_t i = 0; i < specs.size(); ++i) {
    const bool is_alone = std::ranges::count(specs, specs[i].id, &JobSpec::id) == 1;
    RC_ASSERT(kept[i] ==
              (specs[i].run_s > 30.0 && (is_alone || specs[i].state == State::kCompleted)));
  }
}

RC_GTEST_PROP(Studies, GiniIsHalfTheRelativeMeanDifference, ()) {
  const Habits found = habits(TestCluster(any_jobs()).context, false);
  double differences = 0;
  for (const UserHabits& a : found.users) {
    for (const UserHabits& b : found.users) {
      differences += static_cast<double>(std::abs(a.all.attempts() - b.all.attempts()));
    }
  }
  const double expected =
      differences / static_cast<double>(2 * std::ssize(found.users) * found.all.attempts());
  RC_ASSERT(std::abs(*Concentration(found.users, Weight::kAttempts).gini() - expected) < 1e-12);
}

}  // namespace
}  // namespace gputally::studies
