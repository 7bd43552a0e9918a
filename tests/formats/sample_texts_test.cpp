#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/text.hpp"
#include "formats/samples/sample_reader.hpp"
#include "formats/samples/texts/quantity.hpp"

namespace gputally {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Lines = std::vector<std::string>;

std::string describe_row(const SampleBatch& batch, const SampleBlock& block, std::uint32_t row) {
  const SeriesLabels labels = batch.labels(block.series);
  std::string text = fmt::format("{}:{}", labels.node, labels.gpu);
  if (labels.is_shared) text += " shared";
  if (!labels.job.empty()) text += fmt::format(" job={}", labels.job);
  if (!labels.pod.empty()) text += fmt::format(" {}/{}", labels.pod_namespace, labels.pod);
  if (block.first_time != SampleBlock::kAbsent)
    text += fmt::format(" @{}", batch.times_ms[block.first_time + row]);
  std::size_t at = block.first_value + (row * block.row_stride);
  for (const Metric metric : batch.metric_list(block.metric_list)) {
    const Fixed value = batch.values[at++];
    text += fmt::format(" {}={}", info_of(metric).key,
                        value == kNoReading ? "?" : fmt::to_string(value / kFixedPerUnit));
  }
  if (block.first_energy != SampleBlock::kAbsent)
    text += fmt::format(" mj={}", batch.energy_mj[block.first_energy + row]);
  return text;
}

/// A line for each row, and then one for each reject. Every chunk gets a parser of its own.
Lines read_in_chunks(std::string_view text, std::size_t bytes, const std::string& path = "-",
                     const ReadOptions& options = {}) {
  std::vector<SampleSource> sources;
  sources.push_back({.input = input_of(text), .path = path});
  const SampleFormat* format = find_sample_format(sources.front(), options);
  if (format == nullptr) return {"unrecognised"};
  const SampleReader reader = format->open(std::move(sources), options);
  Lines lines;
  Lines rejects;
  for (Chunk chunk; reader.read_chunk(bytes, chunk);) {
    SampleBatch batch;
    reader.make_parser()(chunk, batch);
    for (const SampleBlock& block : batch.blocks) {
      for (std::uint32_t row = 0; row < block.rows; ++row)
        lines.push_back(describe_row(batch, block, row));
    }
    for (const RejectedRow& row : batch.counts.front().first_rejected)
      rejects.push_back(fmt::format("rejected {}", row.line));
  }
  lines.insert(lines.end(), rejects.begin(), rejects.end());
  return lines;
}

Lines read(std::string_view text, const std::string& path = "-", const ReadOptions& options = {}) {
  Lines lines = read_in_chunks(text, Chunk::kUsualBytes, path, options);
  EXPECT_EQ(lines, read_in_chunks(text, 1, path, options));
  return lines;
}

TEST(Dmon, FollowsChangingHeadersPastPromptsAndATornRow) {
  EXPECT_THAT(read("ada@n1:~$ nvidia-smi dmon\r\n"
                   "# gpu    pwr  mtemp     sm    mem \r\n"
                   "# Idx      W      C      %      % \r\n"
                   "    0    438      0      -      - \r\n"
                   "Mon Jan  5 10:00:00 UTC 2026\r\n"
                   "# gpu     sm    mem     fb  smocc \r\n"
                   "    1     97     12  40960     55 \r\n"
                   "    1     97\r\n"
                   "    1     98     13  40960     5"),
              ElementsAre(":0 power_w=438 memory_temperature_c=? gpu_util_pct=? memory_util_pct=?",
                          ":1 gpu_util_pct=97 memory_util_pct=12 memory_used_mib=40960 "
                          "sm_occupancy_pct=55",
                          "rejected 8", "rejected 9"));
}

TEST(Dmon, TimesRunForwardsThroughTheRepeatedHourAndMidnight) {
  // Oslo's clocks went back at 01:00 UTC on 2025-10-26, which is 1761440400.
  EXPECT_THAT(read("#Date       Time        gpu    pwr\n"
                   "#YYYYMMDD   HH:MM:SS    Idx      W\n"
                   " 20251026   02:59:59      0     70\n"
                   " 20251026   02:00:00      0     71\n"
                   " 20251026   02:00:01      0     72\n"
                   " 20251326   02:00:02      0     73\n",
                   "-", {.zone = TimeZone::named("Europe/Oslo")}),
              ElementsAre(":0 @1761440399000 power_w=70", ":0 @1761440400000 power_w=71",
                          ":0 @1761440401000 power_w=72", "rejected 6"));
  EXPECT_THAT(read("#Time, gpu, pwr\n23:59:59, 0, 70\n00:00:01, 0, 71\n"),
              ElementsAre(":0 @86399000 power_w=70", ":0 @86401000 power_w=71"));
}

TEST(Dmon, ReadsDcgmisFractionsAndCounterAndSkipsSlices) {
  EXPECT_THAT(read("#Entity   GPUTL  GRACT   POWER   TOTEC\n"
                   "ID                        W       mJ\n"
                   "GPU 1     N/A    0.429   434.500 9000123\n"
                   "GPU-I 0   N/A    0.750   434.500 9000123\n"
                   "GPU 0     2147483634 0.000 61.000 N/A\n"),
              ElementsAre(":1 gpu_util_pct=? engine_active_pct=42.9 power_w=434.5 mj=9000123",
                          ":0 gpu_util_pct=? engine_active_pct=0 power_w=61 mj=-1"));
  EXPECT_THAT([] { read("# Entity  GRACT\n      Id\n GPU-I 0  0.5\n"); },
              ThrowsMessage<WrongKindOfInput>(HasSubstr("only MIG slices")));
}

TEST(Texts, SurviveBeingPasted) {
  EXPECT_THAT(read("\x1b[1;32m# gpu\u00a0pwr\x1b[0m\n\u00a0 0\u00a070\x1b[K\n"),
              ElementsAre(":0 power_w=70"));
}

TEST(Texts, ClaimNeitherProcessesNorJobs) {
  for (const char* text : {"# gpu   pid  type  sm  mem  command\n    0  4242  C  90  10  python\n",
                           "# gpu jobs of May\nJobID|JobName\n1|a{gpu=\"0\"} 1\n",
                           R"({"jobs": [{"job_id": 1, "metric": {"value": 2}, "result": 0}]})"})
    EXPECT_THAT(read(text), ElementsAre("unrecognised")) << text;
}

TEST(Scrapes, TellOwnersApartFromTheExporterAndFromSharers) {
  EXPECT_THAT(
      read(R"($ curl -s localhost:9400/metrics
# HELP DCGM_FI_DEV_GPU_UTIL GPU utilization (in %).
DCGM_FI_DEV_GPU_UTIL{gpu="0",Hostname="a",hpc_job="7"} 90
DCGM_FI_DEV_GPU_UTIL{gpu="1",hostname="a",pod="x\"},\\y",namespace="ml"} 1e1
DCGM_FI_DEV_GPU_UTIL{gpu="0",Hostname="a",hpc_job="8"} 90
DCGM_FI_DEV_GPU_UTIL{gpu="0",instance="b:9400",pod="nvidia-dcgm-exporter-q",namespace="gpu"} 0
DCGM_FI_DEV_GPU_UTIL{gpu="1",instance="b:9400",pod="e",namespace="gpu",exported_pod="p",exported_namespace="ml"} NaN
DCGM_FI_PROF_PCIE_RX_BYTES{gpu="0",Hostname="a",hpc_job="7"} 2147483634
go_goroutines 12
# HELP DCGM_FI_DEV_GPU_UTIL GPU utilization (in %).
DCGM_FI_DEV_GPU_UTIL{gpu="0",Hostname="a",hpc_job="9"} 5
DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{gpu="0",Hostname="a",hpc_job="9"} 15152422938
DCGM_FI_DEV_GPU_TEMP{Hostname="a"} 30
DCGM_FI_DEV_GPU_TEMP{gpu="0",Hostn)"),
      ElementsAre("a:0 shared gpu_util_pct=90 pcie_rx_mb_s=?", R"(a:1 ml/x"},\y gpu_util_pct=10)",
                  "b:0 gpu_util_pct=0", "b:1 ml/p gpu_util_pct=?",
                  "a:0 job=9 gpu_util_pct=5 mj=15152422938", "rejected 13", "rejected 14"));
}

TEST(Scrapes, OfOneMetricEndWhereAGpuComesAgain) {
  EXPECT_THAT(
      read("DCGM_FI_DEV_GPU_UTIL{gpu=\"0\",hpc_job=\"1\"} 1 1700000000000\n"
           "DCGM_FI_DEV_GPU_UTIL{gpu=\"1\"} 2 1700000000.5\n"
           "DCGM_FI_DEV_GPU_UTIL{gpu=\"0\",hpc_job=\"2\"} 3 1700000015000\n"
           "DCGM_FI_DEV_GPU_UTIL{gpu=\"1\"} 4 17000"),
      ElementsAre(":0 job=1 @1700000000000 gpu_util_pct=1", ":1 @1700000000500 gpu_util_pct=2",
                  ":0 job=2 @1700000015000 gpu_util_pct=3", "rejected 4"));
}

TEST(Scrapes, TakeTheirTimesFromDatesOnlyIfEachHasOne) {
  const std::string scrape = "DCGM_FI_DEV_GPU_UTIL{gpu=\"0\"} 7\n";
  const std::string first = "$ ./watch\nTue Nov 14 22:13:20 UTC 2023\n" + scrape;
  EXPECT_THAT(read(first + "# 1700000015\n" + scrape),
              ElementsAre(":0 @1700000000000 gpu_util_pct=7", ":0 @1700000015000 gpu_util_pct=7"));
  EXPECT_THAT(read(first + scrape + "1700000030\n"),
              ElementsAre(":0 gpu_util_pct=7", ":0 gpu_util_pct=7"));
}

TEST(Scrapes, BringSlicesToTheirCard) {
  std::string text;
  const auto add = [&](std::string_view name, std::string_view large, std::string_view small) {
    text +=
        fmt::format(R"(DCGM_FI_{0}{{gpu="0",GPU_I_PROFILE="4g.40gb",GPU_I_ID="1",hpc_job="5"}} {1}
DCGM_FI_{0}{{gpu="0",GPU_I_PROFILE="1g.10gb",GPU_I_ID="9"}} {2}
)",
                    name, large, small);
  };
  add("DEV_GPU_UTIL", "0", "0");
  add("DEV_FB_USED", "30000", "12");
  add("DEV_POWER_USAGE", "434", "434");
  add("PROF_GR_ENGINE_ACTIVE", "0.8", "0.3");  // (4 × 80 + 1 × 30) / 7
  add("PROF_SM_ACTIVE", "140737488355328", "0");
  EXPECT_THAT(read(text), ElementsAre(":0 job=5 gpu_util_pct=? memory_used_mib=30012 power_w=434 "
                                      "sm_active_pct=? engine_active_pct=50"));
}

RC_GTEST_PROP(Scrapes, GiveOneSampleForEachGpuHoweverOwnersChangeAndChunksFall, ()) {
  const int gpus = *rc::gen::inRange(1, 4);
  const int scrapes = *rc::gen::inRange(1, 6);
  std::string text;
  for (int scrape = 0; scrape < scrapes; ++scrape) {
    const int first_job = *rc::gen::inRange(0, 3);
    const int sharers = *rc::gen::inRange(1, 3);
    for (const char* name : {"GPU_UTIL", "FB_USED"}) {
      for (int at = 0; at < gpus * sharers; ++at) {
        text += fmt::format("DCGM_FI_DEV_{}{{gpu=\"{}\",hpc_job=\"{}\"}} {}\n", name, at % gpus,
                            first_job + at, scrape);
      }
    }
  }
  const Lines rows = read_in_chunks(text, *rc::gen::inRange<std::size_t>(1, 900));
  RC_ASSERT(std::ssize(rows) == gpus * scrapes);
  for (int at = 0; at < gpus * scrapes; ++at)
    RC_ASSERT(rows[at].ends_with(fmt::format("gpu_util_pct={0} memory_used_mib={0}", at / gpus)));
}

std::string reply_of(std::string_view series) {
  return fmt::format(R"({{"status":"success","data":{{"resultType":"matrix","result":[{}]}}}})",
                     series);
}

TEST(Replies, AddUpSlicesThatLieApart) {
  const std::string text = reply_of(R"(
{"metric":{"__name__":"DCGM_FI_PROF_SM_ACTIVE","gpu":"0","modelName":"NVIDIA A30","GPU_I_ID":"1","GPU_I_PROFILE":"2g.12gb"},"values":[[10.5,"1"]]},
{"metric":{"__name__":"DCGM_FI_PROF_SM_ACTIVE","gpu":"1"},"values":[[10.5,"0.25"],[25.5,"NaN"]]},
{"metric":{"__name__":"DCGM_FI_PROF_SM_ACTIVE","gpu":"0","modelName":"NVIDIA A30","GPU_I_ID":"2","GPU_I_PROFILE":"1g.6gb"},"values":[[10.5,"0.4"]]})");
  EXPECT_THAT(read(text), ElementsAre(":1 @10500 sm_active_pct=25", ":1 @25500 sm_active_pct=?",
                                      ":0 @10500 sm_active_pct=60"));
  EXPECT_THAT(read(text.substr(0, text.size() - 20)), Contains("rejected 4"));
}

TEST(Replies, WithoutSamplesOrANameAreExplained) {
  const std::string unnamed = reply_of(R"({"metric":{"gpu":"0"},"value":[1,"0.5"]})");
  EXPECT_THAT(read(unnamed, "x/may_DCGM_FI_PROF_SM_ACTIVE.json"),
              ElementsAre(":0 @1000 sm_active_pct=50"));
  const auto explains = [](const char* words) {
    return ThrowsMessage<WrongKindOfInput>(HasSubstr(words));
  };
  EXPECT_THAT([&] { read(unnamed, "sm_active.json"); }, explains("names no metric"));
  EXPECT_THAT([] { read(reply_of("")); }, explains("no series"));
  EXPECT_THAT([] { read(reply_of(R"({"metric":{"__name__":"up"},"value":[1,"1"]})")); },
              explains("of up"));
  EXPECT_THAT([] { read(R"({"status":"error","errorType":"bad_data","error":"bad \"step\""})"); },
              explains(R"(bad "step")"));
}

TEST(Quantities, TheExportersNamesAreTheCatalogues) {
  Lines pulled;
  for (const std::string_view name : exporter_metric_names()) {
    EXPECT_TRUE(find_quantity(name)) << name;
    pulled.push_back(folded(name));
  }
  for (const MetricInfo& info : all_metrics()) {
    for (std::string_view name : split(info.names, ' ')) {
      if (!name.starts_with("dcgmfi")) continue;
      EXPECT_THAT(pulled, Contains(take_until(name, '*')));
    }
  }
}

}  // namespace
}  // namespace gputally
