#include "ingest/samples/read_samples.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "analysis/cluster/periods.hpp"
#include "support/jobs.hpp"

namespace gputally {
namespace {

using testing::kMonday;

/// A missing reading is -1. Times are seconds after `kMonday`.
struct Sample {
  double time_s = 0;
  Fixed util = kNoReading;
  Fixed power = kNoReading;
  Fixed sm = kNoReading;
  Fixed xid = kNoReading;
  std::int64_t counter_mj = -1;
  std::string job;
  std::string node = "n1";
};
using Samples = std::vector<Sample>;

constexpr std::array kMetrics{Metric::kGpuUtil, Metric::kPower, Metric::kSmActive, Metric::kXid};

/// Each chunk is the text of its first row's number.
SampleInput input_of_samples(const Samples& samples, std::size_t chunk_rows,
                             const std::string& name) {
  const auto parse = [samples, chunk_rows](const Chunk& chunk, SampleBatch& batch) {
    const std::size_t first = std::stoul(std::string(chunk.text()));
    for (const Sample& row :
         std::span(samples).subspan(first, std::min(chunk_rows, samples.size() - first))) {
      const auto scaled = [](Fixed whole) { return whole < 0 ? whole : whole * 1000; };
      batch.add_row(
          batch.series_of({.node = row.node, .gpu = "0", .job = row.job}),
          batch.metric_list_of(kMetrics), static_cast<std::int64_t>((kMonday + row.time_s) * 1000),
          std::array{scaled(row.util), scaled(row.power), scaled(row.sm), scaled(row.xid)},
          row.counter_mj);
    }
  };
  return {
      .names = {name}, .open = [=](Progress& /*progress*/) {
        const auto read = [=, next = std::size_t{0}](std::size_t /*bytes*/, Chunk& chunk) mutable {
          chunk.clear();
          chunk.append(std::to_string(next));
          return std::exchange(next, next + chunk_rows) < samples.size();
        };
        return SampleReader{.files = {{.format = "test"}}, .read_chunk = read, .make_parser = [=] {
                              return ParseSamples(parse);
                            }};
      }};
}

struct Setup {
  std::vector<testing::JobSpec> jobs;
  Period window = between({}, {});
  std::size_t chunk_rows = 1000;
  IngestOptions ingest;
};

Telemetry read(const std::vector<Samples>& files, const Setup& setup = {}) {
  std::vector<SampleInput> inputs;
  inputs.reserve(files.size());
  for (const Samples& file : files)
    inputs.push_back(
        input_of_samples(file, setup.chunk_rows, "file" + std::to_string(inputs.size())));
  JobTable table = testing::table_of(setup.jobs);
  const Period window{.begin_s = kMonday + setup.window.begin_s,
                      .end_s = kMonday + setup.window.end_s};
  return read_samples(inputs,
                      {.reading = {},
                       .site = {},
                       .window_on = [&](Clock /*clock*/) { return window; },
                       .ingest = setup.ingest},
                      table);
}

UsageSummary whole_of(const Telemetry& telemetry) {
  UsageSummary whole;
  for (const Stretch& stretch : telemetry.devices.at(0).stretches) whole.append(stretch.usage);
  return whole;
}

Samples every_ten_seconds(const std::vector<Sample>& readings) {
  Samples samples = readings;
  for (std::size_t i = 0; i < samples.size(); ++i)
    samples[i].time_s += 10.0 * static_cast<double>(i);
  return samples;
}

TEST(Samples, AReadingHoldsUntilTheNextAndEnergyIsTheTrapezoid) {
  const UsageSummary usage = whole_of(
      read({every_ten_seconds({{.util = 0, .power = 50},
                               {.util = 80, .power = 150},
                               {},  // The readings before hold over this one.
                               {.util = 0, .power = 50},
                               {.util = 0, .power = 50},
                               {.time_s = 41, .util = 90, .power = 300},  // A step of 51 s.
                               {.time_s = 41, .util = 90, .power = 300}})}));
  EXPECT_EQ(usage.samples, 7);
  EXPECT_EQ(usage.seconds(Activity::kIdle), 10 + 10);
  EXPECT_EQ(usage.active_s(), 20 + 10);
  EXPECT_EQ(usage.energy_j(Activity::kIdle), 1000.0 + 500);
  EXPECT_EQ(usage.energy_j(Activity::kWorking), 2000.0 + 3000);
  EXPECT_EQ(usage.of(Metric::kGpuUtil).mean(), 260.0 / 6);
  EXPECT_EQ(usage.phases.first(), (Phases::Phase{.length_ms = 10'000, .is_active = false}));
  EXPECT_EQ(usage.phases.lengths(true).count, 2);
}

TEST(Samples, AGapCountsOnceThoughAFileInItHasPowerAlone) {
  const Sample both{.util = 50, .power = 100};
  const auto from = [](double start_s, const Samples& readings) {
    Samples samples = every_ten_seconds(readings);
    for (Sample& sample : samples) sample.time_s += start_s;
    return samples;
  };
  const Sample power{.power = 100};
  const Sample late_power{.time_s = 500, .power = 100};
  EXPECT_EQ(read({from(1000, {both, both, both}), from(30, {power, power, power, late_power}),
                  from(0, {both, both, both})})
                .gaps,
            1);
}

TEST(Samples, AJobsEdgeCutsAStepInTwo) {
  const Telemetry telemetry =
      read({every_ten_seconds({{.util = 50, .power = 100}, {.util = 50, .power = 200}})},
           {.jobs = {{.nodes = "N1", .start_s = 4.0, .end_s = 99.0}}});
  const Device& device = telemetry.devices.at(0);
  EXPECT_EQ(device.node, "N1");
  ASSERT_EQ(device.stretches.size(), 2);
  EXPECT_EQ(device.stretches[0].usage.energy_j(), 4 * (100.0 + 140) / 2);
  EXPECT_EQ(device.stretches[1].usage.energy_j(), 6 * (140.0 + 200) / 2);
  EXPECT_EQ(device.stretches[1].usage.active_s(), 6);
}

TEST(Samples, BusyWithoutSmActivityIsStalled) {
  const UsageSummary usage = whole_of(read({every_ten_seconds(
      {{.util = 100, .sm = 60}, {.util = 100, .sm = 1}, {.util = 20, .sm = 1}, {.util = 0}})}));
  EXPECT_EQ(usage.seconds(Activity::kStalled), 10);
  EXPECT_EQ(usage.seconds(Activity::kWorking), 20);
}

TEST(Samples, ACounterStandsInForPowerAndMayBeReset) {
  const Telemetry telemetry = read({every_ten_seconds({{.counter_mj = 5'000'000},
                                                       {.counter_mj = 7'000'000},
                                                       {.counter_mj = 1000},
                                                       {.counter_mj = 501'000}})});
  EXPECT_EQ(whole_of(telemetry).energy_j(), 2000.0 + 500);
  EXPECT_EQ(telemetry.counter_resets, 1);
}

TEST(Samples, XidErrorsAreCountedWhereTheCodeChanges) {
  const Samples all = every_ten_seconds(
      {{.xid = 13}, {.xid = 13}, {.xid = 79}, {.xid = 79}, {.xid = 0}, {.xid = 79}});
  const auto xids =
      read({{all.begin() + 2, all.end()}, {all.begin(), all.begin() + 2}}).devices.at(0).xids;
  ASSERT_EQ(xids.size(), 1);
  EXPECT_EQ(xids[0].code, 79);
  EXPECT_EQ(xids[0].times, 2);
}

TEST(Samples, NamelessFilesThatDisagreeAreOfTwoMachines) {
  const Samples one = every_ten_seconds(Samples(5, {.power = 100, .node = ""}));
  const Samples other = every_ten_seconds(Samples(5, {.time_s = 0.5, .power = 300, .node = ""}));
  EXPECT_EQ(read({one, other}).devices.size(), 2);
  EXPECT_EQ(read({one, one}).devices.size(), 1);
}

/// Every ten seconds, with a few gaps and perhaps missing readings, in phases and under changing
/// jobs.
Samples random_samples() {
  std::mt19937 random(*rc::gen::arbitrary<unsigned>());
  const auto one_in = [&](unsigned odds) { return random() % odds == 0; };
  Samples samples;
  Sample next{.util = 0, .job = "1"};
  const bool misses_util = one_in(2);
  const bool misses_power = one_in(2);
  for (int count = *rc::gen::resize(100, rc::gen::inRange(40, 900)); count > 0; --count) {
    next.time_s += one_in(60) ? 600 : 10;
    if (one_in(20)) next.util = next.util > 0 ? 0 : 70;
    if (one_in(150)) next.job += "1";
    next.power = static_cast<Fixed>(50 + (random() % 300));
    samples.push_back(next);
    if (misses_util && count % 17 == 0) samples.back().util = kNoReading;
    if (misses_power && count % 13 == 0) samples.back().power = kNoReading;
  }
  return samples;
}

Setup random_setup() {
  Setup setup{.chunk_rows = *rc::gen::inRange<std::size_t>(1, 400),
              .ingest = {.threads = *rc::gen::inRange(1U, 4U), .sort_run_length = 100}};
  for (const int start_s :
       *rc::gen::container<std::vector<int>>(4, rc::gen::resize(100, rc::gen::inRange(0, 9000)))) {
    setup.jobs.push_back({.nodes = "n1", .start_s = start_s, .end_s = start_s + 1203});
  }
  return setup;
}

RC_GTEST_PROP(Samples, TotalsAreThoseOfAPlainLoop, ()) {
  const Samples samples = random_samples();
  double energy_j = 0;
  std::array<double, 2> seconds{};
  const Sample* with_util = nullptr;
  const Sample* with_power = nullptr;
  for (const Sample& sample : samples) {
    if (const Sample* last = sample.util >= 0 ? std::exchange(with_util, &sample) : nullptr;
        last != nullptr && sample.time_s - last->time_s <= 50) {
      seconds[last->util > 0 ? 1 : 0] += sample.time_s - last->time_s;
    }
    if (const Sample* last = sample.power >= 0 ? std::exchange(with_power, &sample) : nullptr;
        last != nullptr && sample.time_s - last->time_s <= 50) {
      energy_j += (sample.time_s - last->time_s) * (sample.power + last->power) / 2;
    }
  }
  const UsageSummary usage = whole_of(read({samples}, random_setup()));
  RC_ASSERT(usage.samples == std::ssize(samples));
  RC_ASSERT(usage.seconds(Activity::kIdle) == seconds[0]);
  RC_ASSERT(usage.active_s() == seconds[1]);
  RC_ASSERT(usage.energy_j().value_or(0) == energy_j);
  RC_ASSERT(usage == whole_of(read({samples})));
}

RC_GTEST_PROP(Samples, StallsAndTheirEnergyAreThoseOfAPlainLoop, ()) {
  std::mt19937 random(*rc::gen::arbitrary<unsigned>());
  const bool misses_sm = random() % 2 == 0;
  Samples samples(600);
  Sample next{.util = 100, .sm = 1};
  std::array<std::int64_t, kActivityCount> held_ms{};
  double stalled_j = 0;
  Activity activity = Activity::kUnknown;
  for (std::size_t row = 0; row < samples.size(); ++row) {
    const Sample last = next;
    next.time_s += 10;
    next.power = static_cast<Fixed>(50 + (random() % 300));
    if (random() % 9 == 0) next.util = std::array{0, 1, 89, 90, 100}.at(random() % 5);
    const bool has_sm = !misses_sm || row % 3 != 1;
    if (has_sm && random() % 9 == 0) next.sm = std::array{0, 4, 5, 80}.at(random() % 4);
    samples[row] = next;
    if (!has_sm) samples[row].sm = kNoReading;
    if (row > 0) held_ms.at(static_cast<std::size_t>(activity)) += 10'000;
    if (activity == Activity::kStalled) stalled_j += 5.0 * (last.power + next.power);
    activity = next.util == 0 ? Activity::kIdle : Activity::kWorking;
    if (next.util >= 90 && next.sm < 5) activity = Activity::kStalled;
  }
  const UsageSummary usage = whole_of(read({samples}, {.chunk_rows = 1 + (random() % 400)}));
  RC_ASSERT(usage.held_ms == held_ms);
  RC_ASSERT(usage.energy_j(Activity::kStalled).value_or(-1) == stalled_j);
}

RC_GTEST_PROP(Samples, OrderOverlapAndChunksChangeNothing, ()) {
  const Samples samples = random_samples();
  const Setup setup = random_setup();
  std::mt19937 random(*rc::gen::arbitrary<unsigned>());
  std::vector<Samples> files;
  for (std::size_t first = 0; first < samples.size();) {
    const std::size_t end = std::min<std::size_t>(samples.size(), first + 1 + (random() % 300));
    const std::size_t overlap = random() % 2 == 0 ? std::min<std::size_t>(first, random() % 40) : 0;
    files.emplace_back(samples.begin() + static_cast<std::ptrdiff_t>(first - overlap),
                       samples.begin() + static_cast<std::ptrdiff_t>(end));
    if (random() % 8 == 0) std::ranges::shuffle(files.back(), random);
    first = end;
  }
  std::ranges::shuffle(files, random);

  const Telemetry plain = read({samples}, {.jobs = setup.jobs});
  const Telemetry mixed = read(files, setup);
  RC_ASSERT(mixed.sketches == plain.sketches);
  RC_ASSERT(mixed.gaps == plain.gaps);
  const auto& expected = plain.devices.at(0).stretches;
  const auto& found = mixed.devices.at(0).stretches;
  RC_ASSERT(found.size() == expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    RC_ASSERT(found[i].period == expected[i].period);
    RC_ASSERT(found[i].usage.held_ms == expected[i].usage.held_ms);
    RC_ASSERT(found[i].usage.phases == expected[i].usage.phases);
    RC_ASSERT(found[i].usage.metrics == expected[i].usage.metrics);
    RC_ASSERT(found[i].usage.energy_j() == expected[i].usage.energy_j());
  }
}

RC_GTEST_PROP(Samples, AdjacentWindowsAddUp, ()) {
  const Samples samples = random_samples();
  const double cut_s = samples[samples.size() / 2].time_s + *rc::gen::element(0, 3);
  UsageSummary joined = whole_of(read({samples}, {.window = between({}, cut_s)}));
  joined.append(whole_of(read({samples}, {.window = between(cut_s, {})})));
  RC_ASSERT(joined == whole_of(read({samples})));
}

}  // namespace
}  // namespace gputally
