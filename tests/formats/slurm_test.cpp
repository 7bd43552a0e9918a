#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include "formats/jobs/job_reader.hpp"
#include "formats/jobs/slurm_id.hpp"
#include "formats/jobs/tres.hpp"

namespace gputally {
namespace {

Resources tres(std::string_view list) {
  Resources resources;
  EXPECT_TRUE(resources.add_tres(list)) << list;
  return resources;
}

Maybe<> gres(std::string_view list, Maybe<> nodes, bool is_per_node) {
  Resources resources;
  return resources.add_gres(list, nodes, is_per_node) ? resources.gpus().gpus : Maybe<>{};
}

std::uint32_t tasks_of(std::string_view id) {
  JobDraft draft;
  set_slurm_id(draft, id);
  return draft.tasks;
}

TEST(Tres, CountsAGpuOnce) {
  EXPECT_EQ(tres("cpu=4,gres/gpu:a100=1,gres/gpu=1,mem=8G").gpus().gpus, 1.0);
  EXPECT_EQ(tres("gres/gpu:a100=2,gres/gpu:v100=1").gpus().gpus, 3.0);
  EXPECT_EQ(tres("gres/gpu=2,gres/gpumem=80G,gres/gpuutil=97").gpus().gpus, 2.0);
  EXPECT_EQ(tres("cpu=16K,gres/gpu=2K").gpus().gpus, 2048.0);
  EXPECT_EQ(tres("cpu=1,gres/shard=4").gpus().gpus, 0.0);
  EXPECT_FALSE(Resources().add_tres("cpu=1,gres/gpu=many"));
}

TEST(Tres, NamesTheModels) {
  EXPECT_EQ(tres("gres/gpu:A100=2,gres/gpu=2").gpus().models, "a100");
  EXPECT_EQ(tres("gres/gpu:a100=2,gres/gpu=3").gpus().models, "a100=2");
  EXPECT_EQ(tres("gres/gpu:a100=2,gres/gpu:v100=1").gpus().models, "a100=2,v100=1");
}

TEST(Tres, HostMemoryIsTheAllocationOrElseTheRequest) {
  const ReadOptions options;
  const JobReader reader = open_jobs(input_of("JobID|State|ReqTRES|AllocTRES\n"
                                              "1|RUNNING|mem=1G|gres/gpu=1,mem=1.50T\n"
                                              "2|PENDING|gres/gpu=1,mem=4000|\n"
                                              "3|RUNNING||gres/gpu=1\n"),
                                     options);
  Chunk chunk;
  JobBatch batch;
  ASSERT_TRUE(reader.read_chunk(Chunk::kUsualBytes, chunk));
  reader.make_parser()(chunk, batch);
  std::vector<float> memory_mib;
  memory_mib.reserve(batch.jobs.size());
  for (const Job& job : batch.jobs) memory_mib.push_back(job.memory_mib.value_or(-1));
  EXPECT_THAT(memory_mib, ::testing::ElementsAre(1.5 * 1024 * 1024, 4000, -1));
}

TEST(Gres, MultipliesByNodesOnlyWhereItIsPerNode) {
  EXPECT_EQ(gres("PER_NODE:gpu:8", 4.0, true), 32.0);
  EXPECT_EQ(gres("gpu:volta:2", 4.0, true), 8.0);
  EXPECT_EQ(gres("PER_JOB:gpu:8", 4.0, true), 8.0);
  EXPECT_EQ(gres("7696487:8,mic:1", 4.0, false), 8.0);
  EXPECT_EQ(gres("gpu", 1.0, true), 1.0);
  EXPECT_FALSE(gres("PER_TASK:gpu:1", 4.0, true));
  EXPECT_FALSE(gres("PER_NODE:gpu:8", {}, true));
}

TEST(SlurmId, TellsStepsFromJobs) {
  for (const auto* id :
       {"7.batch", "7.extern", "7.interactive", "7.0", "7_3.0", "7+1.0", "7+0.0+1"}) {
    EXPECT_TRUE(split_step_id(id, true)) << id;
  }
  for (const auto* id : {"7", "7_3", "7+1", "7_[1-3,5]", "7.pbs-server", "run.0"}) {
    EXPECT_FALSE(split_step_id(id, true)) << id;
  }
  EXPECT_FALSE(split_step_id("7.0", false));
}

TEST(SlurmId, CountsPendingTasks) {
  EXPECT_EQ(tasks_of("7_[1-3,5]"), 4);
  EXPECT_EQ(tasks_of("7_[0-99%5]"), 100);
  EXPECT_EQ(tasks_of("7_[0-15:4]"), 4);
  EXPECT_EQ(tasks_of("7_3"), 1);
  EXPECT_EQ(tasks_of("7_[0-999999999999]"), 4'000'001);
}

TEST(SlurmId, SpellsJsonsPartsAsSacctDoes) {
  EXPECT_EQ(compose_slurm_id({.job_id = 9.0, .array_job_id = 4.0, .array_task_id = 0.0}), "4_0");
  EXPECT_EQ(compose_slurm_id({.array_job_id = 4.0, .pending_tasks = "0x2E", .throttle = 2.0}),
            "4_[1-3,5%2]");
  EXPECT_EQ(compose_slurm_id({.job_id = 9.0, .het_job_id = 8.0, .het_offset = 1.0}), "8+1");
  EXPECT_EQ(compose_slurm_id({.job_id = 67'000'000.0, .array_job_id = 0.0}), "67000000");
}

}  // namespace
}  // namespace gputally
