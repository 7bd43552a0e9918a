#include <map>
#include <string>

#include <gmock/gmock.h>

#include "launch/launcher_line.hpp"
#include "launch/slurm_job.hpp"

namespace gputally::launch {
namespace {

using Variables = std::map<std::string, std::string>;

std::optional<SlurmJob> job_in(const Variables& variables) {
  return slurm_job([&](const char* name) {
    const auto found = variables.find(name);
    return found == variables.end() ? std::nullopt : std::optional(found->second);
  });
}

SlurmJob job_with(Variables variables) {
  variables.emplace("SLURM_JOB_ID", "123");
  return job_in(variables).value_or(SlurmJob{});
}

TEST(SlurmJob, NeedsAnId) {
  EXPECT_FALSE(job_in({{"SLURM_CLUSTER_NAME", "fox"}, {"SLURM_JOB_ID", ""}}));
  EXPECT_TRUE(job_in({{"SLURM_JOBID", "5"}}));
}

TEST(SlurmJob, ABatchScriptAndAnInteractiveShellAreOneRank) {
  for (const char* step : {"", "4294967290"}) {
    const SlurmJob job =
        job_with({{"SLURM_STEP_ID", step}, {"SLURM_NTASKS", "16"}, {"SLURM_NNODES", "4"}});
    EXPECT_EQ(job.ranks, 1);
    EXPECT_EQ(job.job_nodes, 4);
    EXPECT_EQ(job.step_key(), "123_r0_batch");
  }
}

TEST(SlurmJob, AStepsOwnSizeComesBeforeTheJobs) {
  const SlurmJob job = job_with({{"SLURM_STEP_ID", "2"},
                                 {"SLURM_NTASKS", "16"},
                                 {"SLURM_STEP_NUM_TASKS", "6"},
                                 {"SLURM_JOB_NUM_NODES", "4"},
                                 {"SLURM_STEP_NUM_NODES", "2"},
                                 {"SLURM_PROCID", "5"},
                                 {"SLURM_ARRAY_JOB_ID", "120"},
                                 {"SLURM_ARRAY_TASK_ID", "3"}});
  EXPECT_EQ(std::tuple(job.rank, job.ranks, job.nodes), std::tuple(5, 6, 2));
  EXPECT_EQ(job.shown_id, "120_3");
}

TEST(SlurmJob, ItsKeyIsNeverAPath) {
  const SlurmJob job = job_with({{"SLURM_CLUSTER_NAME", "../a_b"},
                                 {"SLURM_JOB_START_TIME", "99"},
                                 {"SLURM_RESTART_COUNT", "1"},
                                 {"SLURM_STEP_ID", "0"}});
  EXPECT_EQ(job.step_key(), "%2E.%2Fa%5Fb_123_99_r1_s0");
}

std::string line_for(const std::vector<std::string>& command) {
  return unmeasured_nodes(SlurmJob{.job_nodes = 2}, {}, command).value_or(Notice{}).command;
}

TEST(LauncherLine, FindsWhereTheOptionsOfSrunEnd) {
  EXPECT_EQ(line_for({"srun", "-lN", "2", "-K", "a", "-N"}), "srun -lN 2 -K gputally run -- a -N");
  EXPECT_EQ(line_for({"/bin/srun", "-Jx", "--mpi=pmix", "--", "a"}),
            "/bin/srun -Jx --mpi=pmix gputally run -- a");
  EXPECT_EQ(line_for({"srun", "--nodes"}), "srun --nodes gputally run -- PROGRAM");
  EXPECT_EQ(line_for({"mpirun", "-np", "8", "a"}), "srun gputally run -- PROGRAM");
}

TEST(LauncherLine, IsSilentWhereEveryNodeIsMeasured) {
  EXPECT_FALSE(unmeasured_nodes(std::nullopt, {}, {"python"}));
  EXPECT_FALSE(unmeasured_nodes(SlurmJob{}, {}, {"srun", "python"}));
  EXPECT_FALSE(unmeasured_nodes(SlurmJob{.step = "0", .job_nodes = 4}, {}, {"python"}));
}

}  // namespace
}  // namespace gputally::launch
