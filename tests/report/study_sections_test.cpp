#include "report/cluster/study_sections.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "report/cluster/comparison_section.hpp"
#include "report/pseudonyms.hpp"
#include "report/render.hpp"
#include "support/cluster.hpp"

namespace gputally {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::JobSpec;
using ::testing::Not;
using testing::TestCluster;

studies::JobProfiles profiles_of(const ClusterContext& context) {
  return studies::job_profiles(context.selection, context.as_published);
}

Section outcomes_of(const ClusterContext& context) {
  return outcomes_section(context, profiles_of(context).own.outcomes);
}

Section comparison_of(const ClusterContext& context, const std::vector<Peer>& peers) {
  return comparison_section(context, profiles_of(context).comparable, peers);
}

Document studies_of(const ClusterContext& context) {
  return {.sections = {outcomes_of(context), job_profile_section(context, profiles_of(context).own),
                       workloads_section(context), habits_section(context),
                       comparison_of(context, {{.name = "Tycho", .context = &context}})}};
}

const std::vector<JobSpec> kFull{{.user = "lovelace",
                                  .workload = "Pretrain",
                                  .launch = Launch::kBatch,
                                  .gpus = 64,
                                  .submit_s = 0,
                                  .start_s = 60,
                                  .end_s = 60 + (3 * kHour)},
                                 {.user = "hopper",
                                  .workload = "manhattan",
                                  .state = State::kFailed,
                                  .submit_s = 0,
                                  .start_s = 60,
                                  .end_s = 60 + kHour}};

const std::vector<std::vector<JobSpec>> kSparse{
    {},
    {{.gpus = 0, .run_s = 60}},
    {{.gpus = {}, .run_s = 60}},
    {{.state = State::kPending, .submit_s = 0}},
    {{.state = State::kRunning, .start_s = 0, .run_s = 60}},
    {{.user = "", .state = State::kUnknown, .gpus = 0.5, .run_s = 10}},
    {{.workload = "Eval", .start_s = 0}, {.user = "bob", .start_s = 0}}};

std::multiset<std::string> keys_of(const Document& document) {
  std::multiset<std::string> keys;
  for (const Section& section : document.sections) {
    for (const Fact& fact : section.facts) keys.insert(fact.key);
    for (const Table& table : section.tables) {
      for (const Column& column : table.columns) keys.insert(table.key + "." + column.key);
    }
  }
  return keys;
}

TEST(StudySections, AnyInputGivesTheSameKeysAndSoundSentences) {
  const auto keys = keys_of(studies_of(TestCluster(kFull).context));
  EXPECT_EQ(std::ranges::adjacent_find(keys), keys.end());
  for (const auto& specs : kSparse) {
    for (const bool as_published : {false, true}) {
      TestCluster cluster(specs);
      cluster.context.as_published = as_published;
      const Document document = studies_of(cluster.context);
      EXPECT_EQ(keys_of(document), keys);
      EXPECT_NO_THROW(render_html(document));
      for (const Section& section : document.sections) {
        EXPECT_THAT(section.lead, Not(HasSubstr("unknown")));
      }
    }
  }
}

TEST(StudySections, WhatTheInputCannotTellShrinksToALine) {
  const TestCluster cluster({{.user = "", .state = State::kUnknown, .run_s = 60}});
  const Section outcomes = outcomes_of(cluster.context);
  EXPECT_EQ(outcomes.lead, "");
  EXPECT_TRUE(outcomes.charts.empty());
  EXPECT_THAT(outcomes.unanswered, ElementsAre(HasSubstr("no states")));
  EXPECT_THAT(workloads_section(cluster.context).unanswered,
              ElementsAre(HasSubstr("[[workload]]")));
  EXPECT_THAT(habits_section(cluster.context).unanswered,
              ElementsAre(HasSubstr("known state"), HasSubstr("User column")));
}

TEST(StudySections, HiddenNamesStayHidden) {
  const Pseudonyms pseudonyms("key");
  const TestCluster cluster(kFull);
  const std::string shown = render_json(studies_of(cluster.context));
  const std::string hidden = render_json(studies_of({.selection = cluster.selection,
                                                     .site = cluster.site,
                                                     .zone = cluster.zone,
                                                     .names = pseudonyms}));
  for (const char* name : {"lovelace", "hopper", "manhattan", "Tycho"}) {
    EXPECT_THAT(shown, HasSubstr(name));
    EXPECT_THAT(hidden, Not(HasSubstr(name)));
  }
  EXPECT_THAT(hidden, HasSubstr("Pretrain"));
}

TEST(Comparison, TheLeadSaysWhatStandsOut) {
  const TestCluster cluster(kFull);
  std::vector<JobSpec> slow = kFull;
  for (JobSpec& spec : slow) spec.submit_s = 60 - (2 * kHour);
  const TestCluster peer(slow);
  const std::string lead =
      comparison_of(cluster.context, {{.name = "May", .context = &peer.context}}).lead;
  EXPECT_THAT(lead, HasSubstr("the lowest share of GPU time in failed jobs (0.5%; theirs"));
  EXPECT_THAT(lead,
              HasSubstr("the highest median run time (2.0 h; theirs range from 2 min to 15 min)"));
  EXPECT_THAT(lead, Not(HasSubstr("est median wait")));
  EXPECT_THAT(lead, HasSubstr("from May in its median wait: 60 s against 2.0 h."));
  EXPECT_THAT(lead, HasSubstr("only 2 GPU attempts"));
}

TEST(Comparison, GpuTimeThatIsMostlyUnfinishedIsNotComparedByOutcome) {
  const TestCluster cluster({{.state = State::kFailed, .start_s = 0, .end_s = kHour},
                             {.state = State::kRunning, .start_s = 0, .run_s = 9 * kHour}});
  const std::string lead = comparison_of(cluster.context, {}).lead;
  EXPECT_THAT(lead, Not(HasSubstr("GPU time in failed jobs")));
  EXPECT_THAT(lead, HasSubstr("Only 10% of its GPU time"));
  EXPECT_THAT(outcomes_of(cluster.context).lead,
              HasSubstr("10% to failed ones and 90% to unfinished ones. Of the attempts, 0% "
                        "completed, 50% failed and 50% are unfinished."));
  EXPECT_THAT(habits_section(cluster.context).lead, HasSubstr("leaves out 90%"));
}

}  // namespace
}  // namespace gputally
