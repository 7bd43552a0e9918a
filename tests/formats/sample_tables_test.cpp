#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "formats/samples/tables/table_formats.hpp"

namespace gputally {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::ThrowsMessage;

using Texts = std::vector<std::string>;
/// Paths with their contents.
using Files = std::vector<std::pair<std::string, std::string>>;

struct Outcome {
  /// For each `node/gpu`, its samples in order: `job@ms metric=thousandths ...`.
  std::map<std::string, Texts> devices;
  std::vector<std::int64_t> rejected_lines;
  std::int64_t rows = 0;
  std::int64_t missing = 0;
  Texts notices;
  Clock clock = Clock::kUnix;

  friend bool operator==(const Outcome&, const Outcome&) = default;
};

void add_block(const SampleBatch& batch, const SampleBlock& block, Outcome& outcome) {
  const SeriesLabels labels = batch.labels(block.series);
  const auto metrics = batch.metric_list(block.metric_list);
  for (std::uint32_t row = 0; row < block.rows; ++row) {
    std::string readings;
    for (std::size_t k = 0; k < metrics.size(); ++k) {
      const Fixed value =
          batch.values.at(block.first_value + (row * block.row_stride) + (k * block.metric_stride));
      if (value != kNoReading) readings += fmt::format(" {}={}", info_of(metrics[k]).key, value);
    }
    if (block.first_energy != SampleBlock::kAbsent)
      readings += fmt::format(" mj={}", batch.energy_mj.at(block.first_energy + row));
    if (readings.empty() && block.skips_empty_rows) continue;
    const bool has_time = block.first_time != SampleBlock::kAbsent;
    outcome.devices[fmt::format("{}/{}", labels.node, labels.is_node ? "node" : labels.gpu)]
        .push_back(fmt::format("{}@{}{}", labels.job,
                               has_time ? batch.times_ms.at(block.first_time + row) : -1,
                               readings));
  }
}

Outcome read_files(const Files& files, const ReadOptions& options, ParsePath path,
                   std::size_t chunk_bytes) {
  std::vector<SampleSource> sources;
  for (const auto& [name, text] : files) sources.push_back({.input = input_of(text), .path = name});
  const SampleReader reader = kWideTables.recognise(sources.front(), options)
                                  ? open_wide_tables(std::move(sources), options, path)
                                  : open_row_table(std::move(sources.front()), options, path);
  Outcome outcome{.clock = reader.clock};
  for (const Notice& notice : reader.files.front().notices) outcome.notices.push_back(notice.id);
  std::int64_t lines = reader.files.front().lines_before;
  const ParseSamples parse = reader.make_parser();
  SampleBatch batch;
  for (Chunk chunk; reader.read_chunk(chunk_bytes, chunk); batch.clear()) {
    parse(chunk, batch);
    for (const SampleBlock& block : batch.blocks) add_block(batch, block, outcome);
    for (const RejectedRow& row : batch.counts.front().first_rejected) {
      if (outcome.rejected_lines.size() < 5) outcome.rejected_lines.push_back(lines + row.line);
    }
    lines += batch.counts.front().lines;
    for (const SampleCounts& counts : batch.counts) outcome.rows += counts.rows;
    for (const std::int64_t missing : batch.missing) outcome.missing += missing;
  }
  return outcome;
}

/// Also checks that neither the path nor the size of the chunks matters.
Outcome read(const Files& files, const ReadOptions& options = {}) {
  Outcome plain = read_files(files, options, ParsePath::kPlain, Chunk::kUsualBytes);
  for (const std::size_t bytes : {std::size_t{1}, std::size_t{700}, Chunk::kUsualBytes}) {
    const Outcome tuned = read_files(files, options, ParsePath::kTuned, bytes);
    EXPECT_EQ(tuned.devices, plain.devices);
    EXPECT_TRUE(tuned == plain) << files.front().second;
  }
  return plain;
}

Outcome read(const std::string& text, const ReadOptions& options = {}) {
  return read(Files{{"log.csv", text}}, options);
}

bool is_claimed(const std::string& text) {
  SampleSource source{.input = input_of(text), .path = "table.csv"};
  return kWideTables.recognise(source, {}) || kRowTables.recognise(source, {});
}

TEST(SampleTables, ReadsUnitsAndSentinels) {
  auto got = read(
      "timestamp, index, utilization.gpu [%], power.draw [W], memory.used [MiB]\n"
      "1970/01/03 00:00:01.250, 0, [N/A], 433.78 W, 2 GiB\n"
      "1970/01/03 00:00:02.250, 0, 101 %, 0.00 W, 2147483632 B\n"
      "soon, 0, 1 %, 1 W, 1 MiB\n");
  EXPECT_THAT(got.devices["/0"],
              ElementsAre("@172801250 memory_used_mib=2048000 power_w=433780", "@172802250"));
  EXPECT_EQ(got.missing, 4);
  EXPECT_EQ(got.rows, 3);
  EXPECT_THAT(got.rejected_lines, ElementsAre(4));
}

TEST(SampleTables, TellsGpusApartByPosition) {
  for (const int inner_step_ms : {0, 1, 40}) {
    std::string log = "time_ms,power\n";
    for (int tick = 1; tick <= 3; ++tick) {
      for (int gpu = 0; gpu < 2; ++gpu)
        log += fmt::format("{},{}\n", (tick * 1000) + (gpu * inner_step_ms), gpu + 1);
    }
    auto got = read(log);
    EXPECT_THAT(got.devices["/0"],
                ElementsAre("@1000 power_w=1000", "@2000 power_w=1000", "@3000 power_w=1000"));
    EXPECT_EQ(got.devices["/1"].size(), 3);
    EXPECT_THAT(got.notices, ElementsAre("gpus-told-by-position"));
  }
  EXPECT_EQ(read("time_ms,power\n10,1\n20,1\n30,1\n40,1\n").devices["/"].size(), 4);
}

TEST(SampleTables, TakesTimesFromDateLines) {
  const std::string header = "utilization.gpu [%], power.draw [W]\n";
  auto got = read("Sat Jan  3 00:00:00 UTC 1970\n" + header + "1 %, 10 W\n2 %, 20 W\n" +
                  "Sat Jan  3 00:00:05 UTC 1970\n" + header + "3 %, 30 W\n4 %, 40 W\n");
  EXPECT_THAT(got.devices["/1"], ElementsAre("@172800000 gpu_util_pct=2000 power_w=20000",
                                             "@172805000 gpu_util_pct=4000 power_w=40000"));
  EXPECT_EQ(got.rows, 4);
}

TEST(SampleTables, InfersOnlyWhatTheCellsProve) {
  const std::string log = "1970/01/03 00:00:00.000, 5 %, 300.00 W, 11.64 W\n";
  EXPECT_THAT(read(log).devices["/"], ElementsAre("@172800000 power_w=11640"));
  EXPECT_THAT(read(log).notices, ElementsAre("columns-inferred"));
  EXPECT_THAT(read(log, {.columns = {"timestamp", "utilization.gpu", "x", "y"}}).devices["/"],
              ElementsAre("@172800000 gpu_util_pct=5000"));
  EXPECT_EQ(read("5 %, 1.50 W\n6 %, 1.50 W\n[N/A], 2.50 W\n").devices["/"].size(), 3);
  EXPECT_THROW(is_claimed("2026/04/25 16:06:06.780, 5, 11.64\n"), WrongKindOfInput);
}

TEST(SampleTables, RejectsALastCellThatIsTorn) {
  const std::string units = "t, power.draw\n1, 250.10 W\n2, 251.20 W\n";
  EXPECT_THAT(read(units + "3, 25").rejected_lines, ElementsAre(4));
  EXPECT_THAT(read(units + "3, 25.30 W").rejected_lines, ElementsAre());
  const std::string decimals = "t,power\n1,250.10\n2,251.20\n3,252.30\n";
  EXPECT_THAT(read(decimals + "4,253.4").rejected_lines, ElementsAre(5));
  EXPECT_THAT(read(decimals + "4,25\n").rejected_lines, ElementsAre());
  EXPECT_THAT(read("t,power\n1,250\n2,251\n3,252\n4,25").rejected_lines, ElementsAre());
}

TEST(SampleTables, FindsTheUnitOfNumericTimes) {
  for (const char* time :
       {"1700000000.5", "1700000000500", "1700000000500000", "1700000000500000000"}) {
    EXPECT_THAT(read(fmt::format("ts,gpu_util\n{},7\n", time)).devices["/"],
                ElementsAre("@1700000000500 gpu_util_pct=7000"));
  }
  auto relative = read("elapsed_s;gpu_util\n0;1,5\n0,25;2\n");
  EXPECT_EQ(relative.clock, Clock::kRelative);
  EXPECT_THAT(relative.devices["/"], ElementsAre("@0 gpu_util_pct=1500", "@250 gpu_util_pct=2000"));
}

TEST(SampleTables, KeepsTheRepeatedHourInOrder) {
  std::string log = "time,gpu,util\n";
  for (const char* time : {"01:40", "02:10", "02:40", "02:10", "02:40", "03:10"})
    log += fmt::format("2025-10-26 {0}:00,0,1\n2025-10-26 {0}:00,1,1\n", time);
  Texts expected;
  for (std::int64_t step = 0; step < 6; ++step)  // From 2025-10-25 23:40 UTC.
    expected.push_back(fmt::format("@{} gpu_util_pct=1000", (1761435600 + (step * 1800)) * 1000));
  EXPECT_THAT(read(log, {.zone = TimeZone::named("Europe/Oslo")}).devices,
              ElementsAre(Pair("/0", expected), Pair("/1", expected)));
}

TEST(SampleTables, GivesGpusAndNodesTheirOwnSeries) {
  auto got = read("t,host,gpu,Draw,cpu_util,energy_j\n1,a,cuda:1,5000,9,10\n2,a,cuda:1,6000,8,12\n",
                  {.sample_columns = {{.meaning = "power_w", .column = "draw", .unit = "mW"}}});
  EXPECT_THAT(got.devices["a/1"],
              ElementsAre("@1000 power_w=5000 mj=10000", "@2000 power_w=6000 mj=12000"));
  EXPECT_THAT(got.devices["a/node"], Contains("@2000 cpu_util_pct=8000"));
}

TEST(SampleTables, ReadsLongTables) {
  auto got = read(
      "Time,gpu,metric,value\n1,10.0.0.1-3,power,437.4\n1,10.0.0.1-3,fan,9\n"
      "1,10.0.0.1,NODE_CPU_UTILIZATION,12\n2,10.0.0.1-3,util,100.0\n");
  EXPECT_THAT(
      got.devices,
      ElementsAre(Pair("10.0.0.1/3", Texts{"@1000 power_w=437400", "@2000 gpu_util_pct=100000"}),
                  Pair("10.0.0.1/node", Texts{"@1000 cpu_util_pct=12000"})));
  EXPECT_THAT(got.notices, ElementsAre("unknown-metrics"));
}

TEST(SampleTables, ReadsPhillysRaggedRows) {
  auto got = read(
      "time,machineId,gpu0_util,gpu1_util,gpu2_util\n"
      "1970-01-02 16:00:00 PST,m1,60.8,NA,99.366666667,\n"
      "1970-01-02 16:00:00 PST,m2,5,\n1970-01-02 16:00:00 PST,m3,6,\n");
  EXPECT_EQ(got.devices.size(), 4);
  EXPECT_THAT(got.devices["m1/2"], ElementsAre("@172800000 gpu_util_pct=99367"));
  EXPECT_THAT(got.devices["m3/0"], ElementsAre("@172800000 gpu_util_pct=6000"));
  EXPECT_EQ(got.missing, 1);
}

TEST(SampleTables, TakesSuperCloudsJobAndNodeFromTheName) {
  auto got =
      read(Files{{"gpu/77-r1-n2.csv", "timestamp,gpu_index,utilization_gpu_pct\n1.5,1,3\n"}});
  EXPECT_THAT(got.devices["r1-n2/1"], ElementsAre("77@1500 gpu_util_pct=3000"));
}

TEST(SampleTables, LeavesOtherTablesAlone) {
  EXPECT_TRUE(is_claimed("time,job,gpu,gpu_util\n1,7,0,50\n"));
  EXPECT_FALSE(is_claimed("job,gpu,gpu_util\n7,0,50\n"));
  EXPECT_FALSE(is_claimed("timestamp,start,end,gpu_util\n1,2,3,50\n"));
  EXPECT_FALSE(is_claimed("timestamp,user,elapsed,gpu_util\n1,ada,3,50\n"));
  EXPECT_FALSE(is_claimed("timestamp,duration,num_gpus,power\n1,2,3,50\n"));
  EXPECT_FALSE(is_claimed("time,machine_id,mem_total,mem_free\n1,m1,528272672,2030730\n"));
}

TEST(WideTables, MergesFilesByTimeAndDevice) {
  auto got =
      read(Files{{"GPU_UTIL.csv", "Time,1.1.1.1-0,1.1.1.1-1\n10,1,2\n20,,4\nx,0,0\n30,5,6\n"},
                 {"kalos_POWER_USAGE.csv", "Time,1.1.1.1-1,1.1.1.1-0\n20,70,\n30,80,90\n40,1,\n"},
                 {"NODE_CPU_UTILIZATION.csv", "Time,1.1.1.1\n10,238.9\n20,3\n"}});
  EXPECT_THAT(got.devices["1.1.1.1/0"],
              ElementsAre("@10000 gpu_util_pct=1000", "@30000 gpu_util_pct=5000 power_w=90000"));
  EXPECT_THAT(got.devices["1.1.1.1/1"],
              ElementsAre("@10000 gpu_util_pct=2000", "@20000 gpu_util_pct=4000 power_w=70000",
                          "@30000 gpu_util_pct=6000 power_w=80000", "@40000 power_w=1000"));
  EXPECT_THAT(got.devices["1.1.1.1/node"], ElementsAre("@20000 cpu_util_pct=3000"));
  EXPECT_THAT(got.rejected_lines, ElementsAre(4));
  EXPECT_EQ(got.missing, 4);
}

TEST(WideTables, LosesNothingOfUnsortedOrOverlappingFiles) {
  auto got = read(Files{{"a/GPU_UTIL.csv", "Time,1.1.1.1-0\n20,2\n10,1\n"},
                        {"b/GPU_UTIL.csv", "Time,1.1.1.1-0\n20,3\n"}});
  EXPECT_THAT(got.devices["1.1.1.1/0"],
              testing::UnorderedElementsAre("@10000 gpu_util_pct=1000", "@20000 gpu_util_pct=2000",
                                            "@20000 gpu_util_pct=3000"));
}

TEST(WideTables, KeepsEveryCellOfLongFilesWithItsDeviceAndTime) {
  constexpr int kGpus = 203;
  // Power skips some rows, has its GPUs in reverse, and has a column without a name among them.
  const auto has_power = [](int row) { return row % 23 != 0; };
  const auto line_of = [](const std::string& time, bool is_power, const auto& cell_of) {
    std::string line = time;
    for (int at = 0; at < kGpus; ++at)
      line += (is_power && at == 100 ? ",," : ",") + cell_of(is_power ? kGpus - 1 - at : at);
    return line + "\n";
  };
  const auto name_of = [](int gpu) { return fmt::format("n{}-{}", gpu / 8, gpu % 8); };
  Files files{{"GPU_UTIL.csv", line_of("Time", false, name_of)},
              {"POWER_USAGE.csv", line_of("Time", true, name_of)}};
  std::map<std::string, Texts> expected;
  for (int row = 1; row <= 150; ++row) {
    const auto util = [&](int gpu) { return std::to_string((gpu + row) % 101); };
    const auto power = [&](int gpu) { return fmt::format("{}.{:03}", gpu + 50, row); };
    files[0].second += line_of(std::to_string(row), false, util);
    if (has_power(row)) files[1].second += line_of(std::to_string(row), true, power);
    for (int gpu = 0; gpu < kGpus; ++gpu) {
      expected[fmt::format("n{}/{}", gpu / 8, gpu % 8)].push_back(
          fmt::format("@{} gpu_util_pct={}{}", row * 1000, (gpu + row) % 101 * 1000,
                      has_power(row) ? fmt::format(" power_w={}{:03}", gpu + 50, row) : ""));
    }
  }
  EXPECT_TRUE(read(files).devices == expected);
}

TEST(WideTables, RefusesWhatItWouldMisread) {
  EXPECT_THROW(is_claimed("Time,1.1.1.1-0\n10,1\n"), WrongKindOfInput);
  const Files joined{
      {"GPU_UTIL.csv", "Time,1.1.1.1-0,1.1.1.1-1\n1,1,2\nTime,1.1.1.1-1,1.1.1.1-0\n"}};
  EXPECT_THAT([&] { read(joined); }, ThrowsMessage<Error>(HasSubstr("GPU_UTIL.csv:3: a second")));
}

/// Mostly sound tables, with every kind of flaw now and then.
class RandomTables {
 public:
  explicit RandomTables(unsigned seed) : random_(seed) {}

  std::string table(const std::string& header, bool has_labels, int readings) {
    const std::size_t style = below(3);
    const std::string end = below(4) == 0 ? "\r\n" : "\n";
    std::string text = header + end;
    for (std::size_t row = 0; row < 150; ++row) {
      std::string line = time(style, row);
      if (has_labels)
        line += fmt::format(",{},node-of-rack{},{}", row % 2, below(20) / 19, (row / 9) % 3 * 1111);
      for (int column = 0; column < readings; ++column) line += "," + reading();
      // The end is cut off below, and a part of a header is another table's.
      const std::array flawed{row < 149 ? header : line,          line + ",", line + ",1",
                              line.substr(0, below(line.size())), " " + line, line + end};
      text += (below(15) == 0 && row > 0 ? flawed.at(below(flawed.size())) : line) + end;
    }
    return text.substr(0, text.size() - below(4));
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string spelt_from(std::string_view alphabet, std::size_t size) {
    std::string text;
    while (text.size() < size) text += alphabet[below(alphabet.size())];
    return text;
  }

  std::string time(std::size_t style, std::size_t row) {
    const std::string fraction = below(5) == 0 ? "" : "." + spelt_from("04599", 1 + below(8));
    if (style == 0) return fmt::format("{}{}", 1'700'009'950 + row, fraction);
    if (style == 1) return fmt::format("{}{}", row, fraction);
    return fmt::format("2023-08-17 06:{:02}:{:02}{}+08:00", row / 60, row % 60, fraction);
  }

  std::string reading() {
    if (below(4) == 0) return spelt_from("0019.. -%W/:e\xb5", below(10));
    // 4,294,968 thousands would wrap around to a possible reading in 32 bits.
    if (below(8) == 0) return std::to_string(below(2) == 0 ? 4'294'968 : below(2'000'000));
    return std::to_string(below(120)) + (below(2) == 0 ? "" : "." + spelt_from("0159", below(6)));
  }

  std::mt19937 random_;
};

TEST(SampleTables, TunedPathMatchesPlainPath) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    RandomTables random(seed);
    EXPECT_GT(read(random.table("time,gpu,node,job,util,power,memory_used", true, 3)).rows, 100);
    const Files wide{{"GPU_UTIL.csv", random.table("Time,n-0,n-1,n-2", false, 3)}};
    EXPECT_GT(read(wide).rows, 100);
  }
}

TEST(SampleTables, RoundsUnixTimesToTheNearestMillisecond) {
  std::string text = "time,gpu,util\n";
  for (const char* fraction : {"0", "000499", "0005", "12349", "999499", "999500"})
    text += fmt::format("1700009999.{},0,\n", fraction);
  EXPECT_THAT(read(text + "1700009999.9,0,1\n").devices["/0"],
              ElementsAre("@1700009999000", "@1700009999000", "@1700009999001", "@1700009999123",
                          "@1700009999999", "@1700010000000", "@1700009999900 gpu_util_pct=1000"));
}

}  // namespace
}  // namespace gputally
