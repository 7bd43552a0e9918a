#include "analysis/cluster/findings/findings.hpp"

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/jobs.hpp"

namespace gputally {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::JobSpec;
using testing::kMonday;
using ::testing::Not;
using Jobs = std::vector<JobSpec>;

std::vector<Finding> findings_in(const Jobs& jobs, const JobFilter& filter = {},
                                 const Names& names = Names()) {
  const JobTable table = testing::table_of(jobs);
  const Selection selection(table, filter);
  return find_cluster_findings(
      {.selection = selection, .site = Site(), .zone = TimeZone(), .names = names});
}

Finding only(const std::string& id, const Jobs& jobs, const JobFilter& filter = {}) {
  const std::vector<Finding> found = findings_in(jobs, filter);
  EXPECT_THAT(found, ElementsAre(::testing::Field(&Finding::id, id)));
  return found.empty() ? Finding{} : found.front();
}

/// The job, submitted and started at hour `start`.
JobSpec ran(JobSpec job, double start, double hours) {
  job.submit_s = job.submit_s.or_else(start * kHour);
  job.start_s = start * kHour;
  job.end_s = (start + hours) * kHour;
  return job;
}

/// One every hour from hour `start`.
Jobs repeated(int times, const JobSpec& job, double hours, double start = 0) {
  Jobs jobs;
  for (int i = 0; i < times; ++i) jobs.push_back(ran(job, start + i, hours));
  return jobs;
}

Jobs operator+(Jobs a, const Jobs& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

JobSpec timeout(double start, std::string id = {}) {
  return ran({.id = std::move(id),
              .name = "train",
              .state = State::kTimeout,
              .gpus = 8.0,
              .limit_s = 36'000.0F},
             start, 10);
}

JobSpec crash() { return {.name = "train", .state = State::kFailed, .gpus = 4.0}; }

TEST(TimeLimitLosses, CountsARunThatNothingContinues) {
  const Finding finding = only("time-limit-losses", {timeout(0, "77")});
  EXPECT_EQ(finding.gpu_hours, 80);
  EXPECT_THAT(finding.job_ids, ElementsAre("77"));
  EXPECT_THAT(finding.evidence, HasSubstr("ada (1 run, 80 GPU-hours)"));
}

TEST(TimeLimitLosses, LeavesShortAndCancelledRunsAlone) {
  EXPECT_THAT(findings_in({ran({.state = State::kTimeout}, 0, 3.9),
                           ran({.state = State::kCancelled, .gpus = 512.0}, 0, 200)}),
              IsEmpty());
}

TEST(TimeLimitLosses, CountsOnlyTheLastStretchOfEachLinkInAChain) {
  const Jobs chain{timeout(0), timeout(10), timeout(30)};
  EXPECT_THAT(findings_in(chain), IsEmpty());
  JobSpec other = timeout(0);
  other.user = "bob";
  EXPECT_EQ(only("time-limit-losses", chain + Jobs{other}).gpu_hours, 80 + (3 * 8 * 0.5));
}

TEST(TimeLimitLosses, SeesTheNextLinkInTheQueueOrBeyondTheFilter) {
  const JobSpec pending{.name = "train", .state = State::kPending, .submit_s = 10 * kHour};
  EXPECT_THAT(findings_in({timeout(0), pending}), IsEmpty());
  const Jobs chain{timeout(0), ran({.name = "train", .gpus = 8.0}, 12, 1)};
  EXPECT_THAT(findings_in(chain, {.until_s = kMonday + (11 * kHour)}), IsEmpty());
  EXPECT_THAT(findings_in(chain, {.states = {State::kTimeout}}), IsEmpty());
}

TEST(TimeLimitLosses, TellsOtherRunsFromTheNextLink) {
  const auto lost_before = [](JobSpec next, double start) {
    next.name = "train";
    return only("time-limit-losses", {timeout(0), ran(next, start, 1)}).gpu_hours;
  };
  EXPECT_EQ(lost_before({.gpus = 8.0, .limit_s = 72'000.0F}, 11), 80);
  EXPECT_EQ(lost_before({.gpus = 1.0}, 11), 80);
  EXPECT_EQ(lost_before({.gpus = 8.0}, 9), 80);
  EXPECT_EQ(lost_before({.gpus = 8.0}, 83), 80);
  EXPECT_EQ(lost_before({.gpus = 8.0, .submit_s = 0.0, .eligible_s = 0.0}, 11), 80);
}

TEST(TimeLimitLosses, TakesAnArrayForAChainOnlyIfItRunsOneTaskAtATime) {
  EXPECT_THAT(findings_in({timeout(0, "5_0"), timeout(10, "5_1")}), IsEmpty());
  const Jobs waves{timeout(0, "5_0"), timeout(0, "5_1"), timeout(10, "5_2"), timeout(10, "5_3")};
  EXPECT_EQ(only("time-limit-losses", waves).gpu_hours, 4 * 80);
}

TEST(CrashLoops, TakesFiveQuickFailuresInARow) {
  EXPECT_THAT(findings_in(repeated(4, crash(), 0.25)), IsEmpty());
  const Finding finding = only("crash-loops", repeated(5, crash(), 0.25));
  EXPECT_EQ(finding.gpu_hours, 5);
  EXPECT_EQ(finding.job_count, 5);
  EXPECT_THAT(finding.evidence, HasSubstr("ada's train"));
  EXPECT_THAT(finding.command, HasSubstr("sacct -D -P --jobs=1 "));
}

TEST(CrashLoops, LeavesLookAlikesAlone) {
  const Jobs broken_by_success = repeated(8, crash(), 0.25) + Jobs{ran({.name = "train"}, 3.5, 1)};
  EXPECT_THAT(findings_in(broken_by_success), IsEmpty());
  EXPECT_THAT(findings_in(broken_by_success, {.states = {State::kFailed}}), IsEmpty());
  EXPECT_THAT(findings_in(repeated(4, crash(), 0.25) + repeated(4, crash(), 0.25, 48)), IsEmpty());
  EXPECT_THAT(findings_in(repeated(9, crash(), 0.6)), IsEmpty());
  for (const JobSpec& job :
       Jobs{{.name = "train", .state = State::kCancelled},
            {.name = "train", .state = State::kPreempted},
            {.name = "bash", .state = State::kFailed, .launch = Launch::kInteractive},
            {.state = State::kFailed}}) {
    EXPECT_THAT(findings_in(repeated(9, job, 0.25)), IsEmpty());
  }
}

TEST(CrashLoops, NeedsNoNameForARequeuedJobOrAnArray) {
  EXPECT_THAT(only("crash-loops", repeated(6, {.id = "9", .state = State::kRequeued}, 0.5)).job_ids,
              ElementsAre("9"));
  Jobs array = repeated(6, {.state = State::kOutOfMemory}, 0.5);
  for (std::size_t i = 0; i < array.size(); ++i) array[i].id = fmt::format("9_{}", i);
  EXPECT_EQ(only("crash-loops", array).gpu_hours, 3);
}

/// For 20 days, each of 6 users runs an hour's job on each of 8 nodes.
template <typename Fails>
Jobs cluster_where(Fails fails) {
  Jobs jobs;
  for (int day = 0; day < 20; ++day) {
    for (int user = 0; user < 6; ++user) {
      for (int node = 0; node < 8; ++node) {
        jobs.push_back(ran({.user = fmt::format("u{}", user),
                            .nodes = fmt::format("n{}", node),
                            .state = fails(day, user, node) ? State::kFailed : State::kCompleted},
                           (24 * day) + user, 1));
      }
    }
  }
  return jobs;
}

Jobs cluster_with_bad_node() {
  return cluster_where([](int day, int, int node) { return day < (node == 3 ? 10 : 2); });
}

TEST(FailingNodes, CountsTheFailuresBeyondTheUsual) {
  const Finding finding = only("failing-nodes", cluster_with_bad_node());
  EXPECT_NEAR(finding.gpu_hours, 6 * (10 - 2), 1e-9);
  EXPECT_THAT(finding.evidence, HasSubstr("On n3, 50% of the runs compared failed, against 10%"));
  EXPECT_EQ(finding.command,
            "scontrol update NodeName=n3 State=DRAIN Reason='jobs fail unusually often'");
}

TEST(FailingNodes, JudgesANodeByTheWindowAlone) {
  EXPECT_THAT(findings_in(cluster_with_bad_node(), {.since_s = kMonday + (10 * kDay)}), IsEmpty());
}

TEST(FailingNodes, BlamesNoNodeForItsUsers) {
  EXPECT_THAT(findings_in(cluster_where([](int, int user, int) { return user < 3; })), IsEmpty());
  EXPECT_THAT(
      findings_in(cluster_where([](int, int user, int node) { return user < 2 && node == 3; })),
      IsEmpty());

  Jobs loops = cluster_where([](int, int, int) { return false; });
  for (const char* user : {"u0", "u1", "u2", "u3"}) {
    loops =
        loops +
        repeated(12, {.user = user, .name = "x", .nodes = "n3", .state = State::kFailed}, 0.25, 8);
  }
  EXPECT_EQ(only("crash-loops", loops).job_count, 48);
}

TEST(FailingNodes, BlamesNoNodeForLargeJobsOrForItsPartition) {
  Jobs large = cluster_where([](int, int, int node) { return node == 3; });
  Jobs debug = large;
  for (std::size_t i = 3; i < large.size(); i += 8) {
    large[i].nodes = "n[0-3]";
    debug[i].partition = "debug";
  }
  EXPECT_THAT(findings_in(large), IsEmpty());
  EXPECT_THAT(findings_in(debug), IsEmpty());
}

TEST(FailingNodes, TakesTheCrashLoopsThatItCauses) {
  const Jobs victim =
      repeated(6, {.user = "u0", .name = "x", .nodes = "n3", .state = State::kFailed}, 0.5, 8);
  EXPECT_NEAR(only("failing-nodes", cluster_with_bad_node() + victim).gpu_hours, (60 + 3) * 0.8,
              1e-9);
}

TEST(FailingNodes, SeldomBlamesChance) {
  std::mt19937 engine(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  int alarms = 0;
  for (int cluster = 0; cluster < 100; ++cluster) {
    const auto fails = [&](int, int user, int) { return std::cmp_less_equal(engine() % 10, user); };
    alarms += static_cast<int>(findings_in(cluster_where(fails)).size());
  }
  EXPECT_LE(alarms, 1);
}

JobSpec session(double hours) {
  return ran({.state = State::kTimeout, .launch = Launch::kInteractive, .gpus = 2.0}, 0, hours);
}

TEST(InteractiveHolds, CountsOnlyTheExcessInTheWindow) {
  EXPECT_THAT(findings_in({session(8.01), ran({.launch = Launch::kBatch}, 0, 99)}), IsEmpty());
  const Finding finding = only("interactive-holds", {session(20)});
  EXPECT_EQ(finding.gpu_hours, 2 * 12);
  EXPECT_EQ(finding.command, "salloc --gres=gpu:1 --time=08:00:00");
  EXPECT_EQ(only("interactive-holds", {session(20)}, {.until_s = kMonday + (9 * kHour)}).gpu_hours,
            2);
  EXPECT_THAT(findings_in({session(20)}, {.until_s = kMonday + (7 * kHour)}), IsEmpty());
}

Jobs padded(int runs) { return repeated(runs, {.name = "eval", .limit_s = 86'400.0F}, 1.1); }

TEST(OversizedTimeLimits, AdvisesALimitAndFreesNothing) {
  const Finding finding = only("oversized-time-limits", padded(10));
  EXPECT_EQ(finding.gpu_hours, 0);
  // 1.5 x 66 min is 99 min, which rounds up to 105; 10 x (24 - 1.75) is 222.5.
  EXPECT_EQ(finding.command, "#SBATCH --time=01:45:00");
  EXPECT_THAT(finding.evidence, HasSubstr("223 GPU-hours"));
}

TEST(OversizedTimeLimits, NeedsEnoughRunsAndNoLongOne) {
  EXPECT_THAT(findings_in(padded(9)), IsEmpty());
  EXPECT_THAT(
      findings_in(padded(10) + Jobs{ran({.name = "eval", .state = State::kCancelled}, 20, 5)}),
      IsEmpty());
  EXPECT_THAT(findings_in(repeated(10, {.name = "eval", .limit_s = 3'600.0F}, 0.01)), IsEmpty());
  EXPECT_THAT(findings_in(repeated(10, {.name = "eval"}, 0.01)), IsEmpty());
}

Jobs one_of_each() {
  return padded(10) + repeated(5, crash(), 0.25, 500) + cluster_with_bad_node() +
         Jobs{session(20), timeout(0)};
}

TEST(Findings, AreRankedByGpuHours) {
  std::vector<std::string> ids;
  for (const Finding& finding : findings_in(one_of_each())) ids.push_back(finding.id);
  EXPECT_THAT(ids, ElementsAre("time-limit-losses", "failing-nodes", "interactive-holds",
                               "crash-loops", "oversized-time-limits"));
}

TEST(Findings, ShowNoNameButThroughNames) {
  struct Hidden : Names {
    [[nodiscard]] std::string show(Kind /*kind*/, std::string_view /*text*/) const override {
      return "X";
    }
  };
  Jobs jobs = one_of_each();
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    jobs[i].id = std::to_string(i);
    for (std::string* text : {&jobs[i].id, &jobs[i].user, &jobs[i].name, &jobs[i].nodes}) {
      if (!text->empty()) *text += "secret";
    }
  }
  const std::vector<Finding> found = findings_in(jobs, {}, Hidden());
  EXPECT_EQ(found.size(), 5);
  for (const Finding& finding : found) {
    EXPECT_THAT(finding.title + finding.evidence + finding.next_step + finding.command +
                    finding.job_ids.at(0),
                Not(HasSubstr("secret")));
  }
}

TEST(Findings, KeepUsersTextOnOneLineAndQuoted) {
  const JobSpec job{.id = "1;\n'x", .name = "a\x1b[2J\nb", .state = State::kFailed};
  const Finding finding = only("crash-loops", repeated(5, job, 0.1));
  EXPECT_THAT(finding.command, HasSubstr(R"(--jobs='1; '\''x' )"));
  EXPECT_THAT(finding.evidence, HasSubstr("a [2J b"));
}

TEST(Findings, CopeWithTablesThatTellLittle) {
  EXPECT_THAT(findings_in({}), IsEmpty());
  EXPECT_THAT(findings_in({{.state = State::kPending}, {.gpus = {}, .run_s = 1.0}}), IsEmpty());
  EXPECT_THAT(findings_in(Jobs(9, {.name = "x", .state = State::kFailed, .run_s = 1.0})),
              IsEmpty());
  const Finding undated =
      only("time-limit-losses", {{.user = "", .state = State::kTimeout, .run_s = 5 * kHour}});
  EXPECT_EQ(undated.gpu_hours, 5);
  EXPECT_THAT(undated.assumption, HasSubstr("Without job names"));
}

/// Every state and sort of run, each with a start of its own.
Jobs random_jobs(unsigned seed) {
  std::mt19937 engine(seed);
  Jobs jobs;
  for (int i = 0; i < 200; ++i) {
    const bool is_quick = engine() % 4 != 0;
    const State usual = is_quick ? State::kFailed : State::kTimeout;
    const JobSpec job{
        .id = std::to_string(i),
        .user = fmt::format("u{}", engine() % 3),
        .name = "x",
        .state = engine() % 4 != 0 ? usual : static_cast<State>(engine() % kStateCount),
        .launch = engine() % 9 == 0 ? Launch::kInteractive : Launch::kBatch,
        .gpus = static_cast<double>(1 + (engine() % 8)) / 2};
    jobs.push_back(ran(job, i / 4.0, is_quick ? 0.5 : static_cast<double>(engine() % 40)));
  }
  return jobs;
}

RC_GTEST_PROP(Findings, DoNotDependOnTheOrderOfRows, (unsigned seed)) {
  Jobs jobs = random_jobs(seed);
  const std::vector<Finding> before = findings_in(jobs);
  std::ranges::shuffle(jobs, std::mt19937(seed));
  RC_ASSERT(std::ranges::equal(before, findings_in(jobs), [](const Finding& a, const Finding& b) {
    return a.gpu_hours == b.gpu_hours && a.job_ids == b.job_ids && a.evidence == b.evidence;
  }));
}

RC_GTEST_PROP(Findings, NeverExceedTheHoursThatRanInTheWindow, (unsigned seed)) {
  const Jobs jobs = random_jobs(seed);
  const double since_s = *rc::gen::inRange(0, 200) * 900.0;
  const double until_s = since_s + (*rc::gen::inRange(1, 200) * 900.0);
  double ran_gpu_s = 0;
  for (const JobSpec& job : jobs) {
    ran_gpu_s +=
        *job.gpus * std::max(0.0, std::min(*job.end_s, until_s) - std::max(*job.start_s, since_s));
  }
  double found_gpu_s = 0;
  for (const Finding& finding :
       findings_in(jobs, {.since_s = kMonday + since_s, .until_s = kMonday + until_s})) {
    found_gpu_s += finding.gpu_hours * kHour;
  }
  RC_ASSERT(found_gpu_s <= ran_gpu_s);
}

RC_GTEST_PROP(Findings, OfAdjacentWindowsAddUp, (unsigned seed)) {
  const Jobs jobs = random_jobs(seed);
  const double cut_s = kMonday + (*rc::gen::inRange(0, 200) * 900.0);
  const auto hours = [&](const JobFilter& filter) {
    double sum = 0;
    for (const Finding& finding : findings_in(jobs, filter)) {
      // A window that holds only chains has no such finding.
      if (finding.id != "time-limit-losses") sum += finding.gpu_hours;
    }
    return sum;
  };
  RC_ASSERT(hours({.until_s = cut_s}) + hours({.since_s = cut_s}) == hours({}));
}

}  // namespace
}  // namespace gputally
