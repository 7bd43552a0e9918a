#include <array>
#include <atomic>
#include <csignal>
#include <future>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "service/daemon/client_process.hpp"
#include "service/daemon/command.hpp"
#include "service/daemon/json.hpp"
#include "service/daemon/readers.hpp"
#include "service/daemon/shell_words.hpp"
#include "service/daemon/slurm_text.hpp"
#include "service/daemon/worker.hpp"

namespace gputally::service::daemon {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Optional;

/// As Slurm 22.05 prints it, without the lines that do not matter.
std::string job_text(const std::string& name, const std::string& allocation) {
  return "JobId=2 JobName=" + name + "\n   UserId=alice(1000) GroupId=alice(1000)\n" +
         "   Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*\n" + allocation +
         "   MinCPUsNode=1 MinMemoryCPU=100M MinTmpDiskNode=0\n   WorkDir=/home/alice\n";
}

TEST(SlurmText, GivesTheWholeGpusOfThisNode) {
  const std::string text = job_text(
      "train",
      "   JOB_GRES=gpu:a100:9\n"
      "     Nodes=g[01-02] CPU_IDs=0-3 Mem=100 GRES=gpu:a100:3(IDX:0,2-3),gpu:t4:1(IDX:7)\n"
      "     Nodes=g03 CPU_IDs=0 Mem=100 GRES=shard:2(IDX:0,1),gpu(IDX:5),mps:50(IDX:2)\n"
      "     Nodes=g04 CPU_IDs=0 Mem=100 GRES=gpu:0(IDX:N/A),gpumem:1(IDX:0)\n");
  EXPECT_THAT(parse_gres_indices(text, "g02"), Optional(ElementsAre(0, 2, 3, 7)));
  EXPECT_THAT(parse_gres_indices(text, "g03"), Optional(ElementsAre(5)));
  EXPECT_THAT(parse_gres_indices(text, "g04"), Optional(IsEmpty()));
  EXPECT_THAT(parse_gres_indices(text, "g0"), Optional(IsEmpty()));
}

TEST(SlurmText, BelievesNothingInAJobsName) {
  const std::string own = "     Nodes=g01 GRES=gpu:1(IDX:0)\n";
  const std::string forged = "\n   JOB_GRES=gpu:4\n     Nodes=g01 GRES=gpu:4(IDX:0-3)\n";
  EXPECT_THAT(parse_gres_indices(job_text(forged, own), "g01"), Optional(ElementsAre(0)));
  for (const std::string& name : {"Socks/Node=" + forged, job_text("x", forged)})
    EXPECT_EQ(parse_gres_indices(job_text(name, own), "g01"), std::nullopt);
}

TEST(SlurmText, LeavesOutJobsThatHaveEnded) {
  const auto jobs = parse_queue(
      "squeue: warning\n7|5_2|1000|RUNNING|2026-01-02T03:04:05\n8|8|1000|COMPLETING|N/A\n");
  ASSERT_EQ(jobs.size(), 1);
  EXPECT_EQ(jobs[0],
            (QueuedJob{.id = "7", .shown_id = "5_2", .uid = 1000, .start = "2026-01-02T03:04:05"}));
}

TEST(SlurmText, CountsOnlyGpusThatAJobHasToItself) {
  EXPECT_EQ(count_whole_gpus("gpu:a100:2(S:0,2),gpu:t4:1(S:1),shard:8\ngpu:a100:2\n"), 3);
  EXPECT_EQ(count_whole_gpus("(null)\n"), 0);
  EXPECT_EQ(count_whole_gpus("gpu:a100:3,gpu:a100_3g.20gb:1"), std::nullopt);
  EXPECT_EQ(count_whole_gpus("gpu:no_consume:4"), std::nullopt);
}

TEST(SlurmText, AGpuMustBeTheJobsInEveryNumbering) {
  const std::vector<Numbering> swapped_pairs{{0, 1, 2, 3}, {1, 0, 3, 2}};
  EXPECT_THAT(gpus_held({0}, swapped_pairs), IsEmpty());
  EXPECT_THAT(gpus_held({0, 1, 2}, swapped_pairs), ElementsAre(0, 1));
  const Numbering dies_and_a_lost_gpu{0, 0, 2, 2, -1};
  EXPECT_THAT(gpus_held({1, 2, 3, 4, 9}, {dies_and_a_lost_gpu}), ElementsAre(2));
}

TEST(ClientProcess, FindsItsJobInEitherVersionOfCgroups) {
  EXPECT_EQ(slurm_job_in_cgroups("3:cpu:/\n2:freezer:/slurm/uid_1000/job_42/step_0\n"), "42");
  EXPECT_EQ(slurm_job_in_cgroups("0::/system.slice/slurmstepd.scope/job_7/step_batch/user"), "7");
  EXPECT_EQ(slurm_job_in_cgroups("0::/user.slice/job_7"), "");
}

TEST(ClientProcess, EndsWithOrWithoutAPidfd) {
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) _exit(pause());
  const std::array watches{ClientProcess::find(child), ClientProcess::find(child, false)};
  for (const auto& watch : watches) EXPECT_FALSE(watch->has_ended());
  kill(child, SIGKILL);
  siginfo_t ending{};
  waitid(P_PID, child, &ending, WEXITED | WNOWAIT);
  for (const auto& watch : watches) EXPECT_TRUE(watch->has_ended());
  waitpid(child, nullptr, 0);
  for (const auto& watch : watches) EXPECT_TRUE(watch->has_ended());
  EXPECT_TRUE(ClientProcess::find(child)->has_ended());
  EXPECT_EQ(ClientProcess::find(0), nullptr);
}

TEST(Command, IsSplitAsByAShell) {
  EXPECT_THAT(split_words(R"( a\ b 'c "d'e "f\"\g" '' $x;)"),
              Optional(ElementsAre("a b", "c \"de", "f\"\\g", "", "$x;")));
  EXPECT_EQ(split_words("a 'b"), std::nullopt);
}

TEST(Command, EndsThoughItsChildHoldsItsOutputOpen) {
  const CommandResult result = run_command({"sh", "-c", "sleep 60 & echo $!"}, 30);
  EXPECT_EQ(result.fault, "");
  EXPECT_EQ(kill(std::stoi(result.output), SIGKILL), 0);
}

TEST(Odometer, AddsARangeAtEachWrapAndPassesOnGaps) {
  Odometer odometer(100);
  EXPECT_EQ(odometer.advance({.value = 90}).value, 90);
  EXPECT_EQ(odometer.advance({.value = 10}).value, 110);
  EXPECT_FALSE(odometer.advance(device::Reading::failed(device::Fault::kFailed)).value);
  EXPECT_EQ(odometer.advance({.value = 5}).value, 205);
}

TEST(Worker, FailsEveryTaskWhileOneHangsAndThenWorksAgain) {
  std::promise<void> release;
  std::vector<int> statuses;
  const auto note = [&](const Failure& why) { statuses.push_back(why.status); };
  Worker worker("GPU 0", {.patience_s = 0.01});
  worker.submit({.run = [&] { release.get_future().wait(); }, .give_up = note}, 9);
  worker.submit({.run = [] { FAIL(); }, .give_up = note}, 9);
  worker.submit({.run = [] { FAIL(); }, .give_up = note}, 1);
  worker.drain();
  worker.submit({.run = [] { FAIL(); }, .give_up = note}, 9);
  EXPECT_THAT(statuses, ElementsAre(429, 503, 503, 503));

  release.set_value();
  static std::atomic<bool> has_run;
  while (!has_run) worker.submit({.run = [] { has_run = true; }}, 1);
}

TEST(Json, KeepsAnyBytesText) {
  EXPECT_EQ(Json::object({{"a\"", "\\\n\xe9"}, {"b", Maybe<>{}}}).text(),
            R"({"a\"":"\\\u000aé","b":null})");
}

}  // namespace
}  // namespace gputally::service::daemon
