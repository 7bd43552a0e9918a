#include "analysis/cluster/telemetry/actions/actions.hpp"

#include <map>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "analysis/cluster/telemetry/actions/alarms.hpp"
#include "base/error.hpp"
#include "support/cluster.hpp"
#include "support/telemetry.hpp"

namespace gputally {
namespace {

using testing::GpuSpells;
using ::testing::HasSubstr;
using testing::JobSpec;
using testing::Spell;
using Spells = std::vector<Spell>;
using Sizes = std::map<std::string, double>;

constexpr const char* kA100 = "NVIDIA A100-SXM4-80GB";

Spell busy(double hours, double util_pct = 95, double memory_gib = 60) {
  return {.seconds = hours * kHour,
          .util_pct = util_pct,
          .power_w = 380.0,
          .memory_used_mib = memory_gib * 1024,
          .memory_util_pct = util_pct / 2};
}
Spell idle(double hours) { return {.seconds = hours * kHour, .util_pct = 0.0, .power_w = 60.0}; }
Spell hung(double hours) {
  return {.seconds = hours * kHour, .util_pct = 100.0, .is_stalled = true};
}
Spell unseen(double hours) { return {.seconds = hours * kHour}; }

Spells times(int count, const Spells& spells) {
  Spells all;
  for (int i = 0; i < count; ++i) all.insert(all.end(), spells.begin(), spells.end());
  return all;
}

/// A job that holds the whole of a node of its own, for as long as its first GPU's spells last.
struct Held {
  JobSpec job;
  std::vector<Spells> gpus;
  std::string model = kA100;
};

std::vector<JobSpec> jobs_of(const std::vector<Held>& all) {
  std::vector<JobSpec> jobs;
  for (const Held& held : all) {
    JobSpec& job = jobs.emplace_back(held.job);
    job.nodes = "n" + std::to_string(jobs.size());
    job.gpus = static_cast<double>(held.gpus.size());
    job.submit_s = job.start_s = job.run_s = 0.0;
    for (const Spell& spell : held.gpus.front()) job.run_s = job.run_s + spell.seconds;
    if (job.state != State::kRunning) job.end_s = job.run_s;
  }
  return jobs;
}

struct Watched : testing::TestCluster {
  explicit Watched(const std::vector<Held>& all) : TestCluster(jobs_of(all)) {
    std::vector<GpuSpells> gpus;
    for (std::size_t i = 0; i < all.size(); ++i) {
      for (std::size_t gpu = 0; gpu < all[i].gpus.size(); ++gpu) {
        gpus.push_back({.node = "n" + std::to_string(i + 1),
                        .gpu = std::to_string(gpu),
                        .model = all[i].model,
                        .spells = all[i].gpus[gpu]});
      }
    }
    telemetry = testing::telemetry_of(gpus, table);
    context.telemetry = &telemetry;
  }

  [[nodiscard]] std::vector<Finding> findings() const {
    return find_actions(context, join_telemetry(context));
  }
  [[nodiscard]] Finding only(const std::string& id) const {
    const std::vector<Finding> found = findings();
    EXPECT_THAT(found, ::testing::ElementsAre(::testing::Field(&Finding::id, id)));
    return found.empty() ? Finding{} : found.front();
  }
  [[nodiscard]] Sizes sizes() const {
    Sizes hours;
    for (const Finding& finding : findings())
      hours[finding.id] = std::round(finding.gpu_hours * 1e6) / 1e6;
    return hours;
  }
  [[nodiscard]] std::vector<std::string> verdicts(std::string_view alarm) const {
    std::vector<std::string> texts;
    for (const Verdict& verdict :
         judge_alarms(context, join_telemetry(context), findings(), {parse_alarm(alarm)})) {
      texts.push_back(verdict.text);
    }
    return texts;
  }

  Telemetry telemetry;
};

Watched one_job(const std::vector<Spells>& gpus, const JobSpec& job = {},
                const std::string& model = kA100) {
  return Watched({{.job = job, .gpus = gpus, .model = model}});
}

TEST(Actions, AHealthyJobGetsNone) {
  // Its brief stalls add up to 2 h, and its checkpoints to 4 h.
  Spells spells = times(40, {busy(1), hung(0.05), idle(0.1)});
  spells.insert(spells.begin(), idle(0.25));
  EXPECT_EQ(one_job({spells, spells}).sizes(), Sizes{});
  EXPECT_EQ(one_job({{idle(0.25)}}, {.state = State::kFailed}).sizes(), Sizes{});
}

TEST(Actions, EachTakesTheWholeOfItsWaste) {
  const Watched cluster(
      {{.gpus = {{busy(2), hung(3), idle(1)}, {idle(6)}, {idle(6)}}}, {.gpus = {{idle(5)}}}});
  EXPECT_EQ(
      cluster.sizes(),
      (Sizes{{"stalled-jobs", 3}, {"idle-tails", 1}, {"unused-gpus", 12}, {"never-used-gpus", 5}}));
  EXPECT_EQ(cluster.findings().front().command, "#SBATCH --gres=gpu:1");
  EXPECT_EQ(cluster.findings().back().id, "idle-tails");
}

TEST(Actions, MissingIsNotIdle) {
  EXPECT_EQ(one_job({{idle(1), unseen(8), idle(1)}}).sizes(), Sizes{});
  EXPECT_EQ(one_job({{busy(4)}, {unseen(4)}}).sizes(), Sizes{});
  EXPECT_EQ(one_job({{busy(4), unseen(4)}}).sizes(), Sizes{});
}

TEST(Actions, AJobThatGoesOnIsJudgedByWhatWasSeen) {
  EXPECT_EQ(one_job({{idle(1), busy(2), idle(7)}}, {.state = State::kRunning}).sizes(),
            (Sizes{{"idle-tails", 7}}));
}

TEST(Actions, StrayReadingsDoNotHideAHang) {
  EXPECT_EQ(one_job({times(8, {hung(0.25), busy(0.01)})}).sizes(), (Sizes{{"stalled-jobs", 2}}));
}

TEST(Actions, AMeasuredTailBeatsAGuess) {
  const JobSpec timeout{.state = State::kTimeout};
  const JobSpec session{.launch = Launch::kInteractive};
  EXPECT_EQ(one_job({{busy(24)}}, timeout).sizes(), (Sizes{{"time-limit-losses", 24}}));
  const Finding tail = one_job({{busy(4), idle(20)}}, timeout).only("idle-tails");
  EXPECT_EQ(tail.gpu_hours, 20);
  EXPECT_EQ(tail.command, "#SBATCH --time=05:00:00");
  EXPECT_EQ(one_job({{busy(4), idle(20)}}, session).only("idle-tails").command,
            "salloc --gres=gpu:1 --time=05:00:00");
  EXPECT_EQ(one_job({{busy(24)}}, session).sizes(), Sizes{});
}

TEST(Actions, LightJobsGetTheSmallestPlaceThatFits) {
  const auto expect = [](const Watched& cluster, double hours, const std::string& line) {
    const Finding finding = cluster.only("smaller-gpu");
    EXPECT_NEAR(finding.gpu_hours, hours, 1e-9);
    EXPECT_EQ(finding.command, line);
  };
  expect(one_job({{busy(21, 10, 8)}}), 18, "#SBATCH --gres=gpu:1g.10gb:1");
  expect(one_job({{busy(21, 10, 9)}}), 14, "#SBATCH --gres=gpu:2g.20gb:1");
  expect(one_job({{busy(21, 10, 30)}}), 10.5, "#SBATCH --gres=gpu:3g.40gb:1");
  expect(one_job({{busy(1, 100, 8), idle(18), busy(1, 100, 8)}}), 10, "#SBATCH --gres=shard:1");
  expect(one_job({{busy(2, 10, 8)}, {busy(2, 10, 8)}, {busy(2, 10, 8)}}), 2,
         "#SBATCH --gres=gpu:2");
  Watched mixed = one_job({{busy(20, 10, 8)}}, {}, "l40s");
  mixed.site.pools = {{.model = "l4"}, {.model = "t4"}, {.model = "l40s"}};
  expect(mixed, 10, "#SBATCH --gres=gpu:t4:1");

  EXPECT_EQ(one_job({{busy(20, 10, 70)}}).sizes(), (Sizes{{"memory-bound-jobs", 0}}));
  EXPECT_EQ(one_job({{busy(20, 10, 8)}}, {}, "mystery").sizes(), Sizes{});
  EXPECT_EQ(one_job({{{.seconds = kDay, .util_pct = 10.0}}}).sizes(), Sizes{});
  EXPECT_EQ(one_job({{busy(1, 95, 8), idle(19)}}).sizes(), (Sizes{{"idle-tails", 19}}));
}

TEST(Actions, ACapSavesEnergyOnlyWhereMemoryIsTheBottleneck) {
  Spell streaming = busy(10);
  streaming.memory_util_pct = 90.0;
  const Finding cap = one_job({{streaming}, {streaming}, {busy(10)}}).only("power-cap");
  EXPECT_EQ(cap.gpu_hours, 0);
  EXPECT_DOUBLE_EQ(*cap.saved_gpu_kwh, 2);  // 2 GPUs x 10 h x (380 W - 280 W)
  EXPECT_EQ(cap.command, "nvidia-smi --power-limit=280");
  EXPECT_THAT(cap.assumption, HasSubstr("Slowdown is not modelled"));
}

TEST(Actions, HotMeansOverTheThresholdAndOverPeersOrForLong) {
  const auto hot_gpus = [](double mean_c, double peak_c, double peers_c) {
    Watched cluster = one_job({{busy(2)}, {busy(2)}, {busy(2)}, {busy(2)}});
    const auto set = [](Device& device, double mean, double peak) {
      device.metrics[index_of(Metric::kGpuTemperature)] = {
          .count = 1, .sum = std::llround(mean * 1000), .highest = static_cast<Fixed>(peak * 1000)};
    };
    for (Device& device : cluster.telemetry.devices) set(device, 60, peers_c);
    set(cluster.telemetry.devices[2], mean_c, peak_c);
    return cluster.findings();
  };
  EXPECT_TRUE(hot_gpus(70, 86, 83).empty());
  EXPECT_TRUE(hot_gpus(70, 84, 60).empty());
  EXPECT_EQ(hot_gpus(85, 86, 83).size(), 1);
  EXPECT_EQ(hot_gpus(70, 90, 83).size(), 1);
  const Finding hot = hot_gpus(70, 86, 76).at(0);
  EXPECT_THAT(hot.evidence, HasSubstr("GPU 2 of n1 reached 86 °C"));
  EXPECT_EQ(hot.job_count, 1);
  EXPECT_EQ(hot.command, "scontrol update NodeName=n1 State=DRAIN Reason='GPU ran hot'");
}

TEST(Actions, OnlyHardwareXidsBlameAGpu) {
  Watched cluster = one_job({{busy(2)}, {busy(2)}});
  cluster.telemetry.devices[0].xids = {
      {.code = 13, .times = 9}, {.code = 31, .times = 9}, {.code = 43, .times = 9}};
  EXPECT_EQ(cluster.sizes(), Sizes{});
  cluster.telemetry.devices[1].xids = {{.code = 79, .times = 2, .last_s = testing::kMonday}};
  EXPECT_THAT(cluster.only("failing-gpus").evidence,
              HasSubstr("GPU 1 of n1 reported Xid 79 (fallen off the bus) 2 times"));
}

TEST(Actions, ModelledEvidenceSaysSo) {
  testing::TestCluster cluster(
      {{.gpus = 2.0, .submit_s = 0.0, .start_s = 0.0, .end_s = 3 * kHour}});
  const Symbol id = cluster.table.symbols.intern("1");
  cluster.table.reported_use = {{.job_id = id, .gpu_index = 0, .util_mean_pct = 80.0F},
                                {.job_id = id, .gpu_index = 1, .util_mean_pct = 0.0F}};
  const Finding unused = find_actions(cluster.context, join_telemetry(cluster.context)).at(0);
  EXPECT_EQ(unused.id, "unused-gpus");
  EXPECT_EQ(unused.gpu_hours, 3);
  EXPECT_THAT(unused.assumption, HasSubstr("100% are modelled"));
}

TEST(Actions, ExemptJobsGetNoneAndBreachNothing) {
  Watched cluster({{.job = {.user = "ada", .state = State::kTimeout}, .gpus = {{idle(10)}}},
                   {.job = {.user = "bob"}, .gpus = {{busy(6), idle(4)}}}});
  EXPECT_THAT(cluster.verdicts("user-idle-gpu-hours=3"),
              ::testing::ElementsAre(HasSubstr("10 for ada, over"), HasSubstr("4 for bob, over")));
  EXPECT_THAT(cluster.verdicts("idle-share=50%").at(0), HasSubstr("is 70%, over"));
  cluster.site.exemptions = {{.type = "course", .users = {"a*"}}};
  EXPECT_EQ(cluster.sizes(), (Sizes{{"idle-tails", 4}}));
  EXPECT_THAT(cluster.verdicts("idle-share=0.4").at(0), HasSubstr("is 40%, within"));
  EXPECT_THAT(cluster.verdicts("recoverable-gpu-hours=3.9").at(0), HasSubstr("is 4, over"));
}

TEST(Alarms, DoNotPassOnWhatNobodySaw) {
  const Watched cluster({{.gpus = {{busy(1), unseen(8), busy(1)}}}});
  for (const char* alarm :
       {"idle-share=5%", "idle-gpu-hours=1", "user-idle-gpu-hours=1", "recoverable-gpu-hours=1"}) {
    EXPECT_THAT(cluster.verdicts(alarm).at(0), HasSubstr("cannot be judged"));
  }
  EXPECT_THAT(cluster.verdicts("unobserved-share=50%").at(0), HasSubstr("is 80%, over"));
}

TEST(Alarms, RefuseWhatTheyCannotRead) {
  for (const char* text : {"", "idle=1", "idle-share", "idle-share=20", "idle-share=nan",
                           "idle-gpu-hours=5%", "idle-gpu-hours=-1", "idle-gpu-hours=1,000"}) {
    EXPECT_THROW(parse_alarm(text), UsageError) << text;
  }
}

Spells random_spells(int count) {
  Spells spells;
  for (int i = 0; i < count; ++i) {
    spells.push_back(*rc::gen::element(0, 1) == 0
                         ? idle(1)
                         : std::vector{busy(1), busy(1, 5, 4), hung(1), unseen(1)}.at(
                               *rc::gen::element(0, 1, 2, 3)));
  }
  return spells;
}

RC_GTEST_PROP(Actions, NeverClaimMoreHoursThanWereHeld, ()) {
  const int hours = *rc::gen::element(1, 2, 3, 12);
  Held held{.job = {.state = *rc::gen::element(State::kCompleted, State::kTimeout, State::kRunning),
                    .launch = *rc::gen::element(Launch::kBatch, Launch::kInteractive)}};
  held.gpus.resize(*rc::gen::element(1, 2, 3));
  double observed_hours = 0;
  for (Spells& spells : held.gpus) {
    spells = random_spells(hours);
    for (const Spell& spell : spells) observed_hours += spell.util_pct ? 1 : 0;
  }
  Sizes sizes = Watched({held}).sizes();
  const double guessed = sizes["time-limit-losses"] + sizes["interactive-holds"];
  double measured = -guessed;
  for (const auto& [id, size] : sizes) measured += size;
  RC_ASSERT(measured <= observed_hours + 1e-5);
  RC_ASSERT(guessed <= hours * static_cast<double>(held.gpus.size()));
  RC_ASSERT(guessed == 0 || measured == 0);
}

RC_GTEST_PROP(Stalls, AreTheSameWhereverTheTimeIsCut, (const std::vector<bool>& stalled)) {
  const auto cut = *rc::gen::inRange<std::size_t>(0, stalled.size() + 1);
  Stalls whole;
  Stalls earlier;
  Stalls later;
  double run_s = 0;
  double longest_s = 0;
  for (std::size_t i = 0; i < stalled.size(); ++i) {
    whole.add(1000, stalled[i]);
    (i < cut ? earlier : later).add(1000, stalled[i]);
    run_s = stalled[i] ? run_s + 1 : 0;
    longest_s = std::max(longest_s, run_s);
  }
  earlier.append(later);
  RC_ASSERT(earlier == whole);
  RC_ASSERT(whole.longest_s() == longest_s);
}

}  // namespace
}  // namespace gputally
