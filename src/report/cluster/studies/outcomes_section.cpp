#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "analysis/cluster/studies/outcomes.hpp"
#include "base/figures.hpp"
#include "report/cluster/studies/parts.hpp"
#include "report/cluster/study_sections.hpp"
#include "report/cluster/withholding.hpp"
#include "report/values.hpp"

namespace gputally {
namespace studies {
namespace {

constexpr double kLargeShare = 0.1;

std::string meaning_of(Method method) {
  if (method == Method::kAsPublished) {
    return "As in the Acme study, whatever was neither completed nor cancelled has failed, even if "
           "it is still waiting or running.";
  }
  return "Failed takes in time limits, lack of memory and lost nodes. Interrupted is preempted, "
         "requeued or resized.";
}

Table outcome_table(const Outcomes& outcomes, Method method) {
  Table table =
      tally_table("outcomes.by_outcome", "How GPU attempts ended", {"outcome", "Outcome"});
  table.note = meaning_of(method);
  table.prominence = Prominence::kSummary;
  for (std::size_t i = 0; i < kOutcomeCount; ++i) {
    const auto outcome = static_cast<Outcome>(i);
    if (outcome <= Outcome::kFailed || outcomes.of(outcome).attempts() > 0) {
      table.rows.push_back(tally_row(name_of(outcome), outcomes.of(outcome), outcomes.all()));
    }
  }
  return table;
}

Table state_table(const Outcomes& outcomes, Method method) {
  std::vector<State> states;
  for (std::size_t i = 0; i < kStateCount; ++i) {
    const auto state = static_cast<State>(i);
    if (outcomes.of(state).attempts() > 0) states.push_back(state);
  }
  std::ranges::stable_sort(
      states, {}, [&](State state) { return -outcomes.of(state).gpu_hours().value_or(0); });

  Table table = tally_table("states.by_state", "GPU attempts by state", {"state", "State"});
  table.columns.emplace_back("outcome", "Outcome");
  for (const State state : states) {
    table.rows.push_back(tally_row(name_of(state), outcomes.of(state), outcomes.all()));
    table.rows.back().emplace_back(name_of(outcome_of(state, method)));
  }
  return table;
}

/// Empty if the shares of that weight are unknown.
std::string shares_in_words(const Outcomes& outcomes,
                            Maybe<> (Tally::*share_of)(const Tally&) const,
                            const std::array<const char*, 4>& words) {
  constexpr std::array kNamed{Outcome::kCompleted, Outcome::kCancelled, Outcome::kFailed,
                              Outcome::kUnfinished};
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < kNamed.size(); ++i) {
    const Maybe<> share = (outcomes.of(kNamed[i]).*share_of)(outcomes.all());
    const bool is_slight = kNamed[i] == Outcome::kUnfinished ? share < kLargeShare : share == 0.0;
    if (share && (i == 0 || !is_slight))
      parts.push_back(fmt::format("{} {}", readable_share(share), words[i]));
  }
  return in_words(parts, "and");
}

std::string lead_of(const Outcomes& outcomes) {
  if (outcomes.ended().attempts() == 0) return "No GPU attempt is known to have ended yet.";
  const std::string by_hours = shares_in_words(
      outcomes, &Tally::gpu_hours_share,
      {"went to completed jobs", "to cancelled ones", "to failed ones", "to unfinished ones"});
  const std::string by_count =
      shares_in_words(outcomes, &Tally::attempts_share,
                      {"completed", "were cancelled", "failed", "are unfinished"});
  std::string lead = by_hours.empty() ? "" : fmt::format("Of the GPU-hours, {}. ", by_hours);
  lead += fmt::format("Of the attempts, {}.", by_count);
  if (outcomes.of(Outcome::kCancelled).gpu_hours_share(outcomes.all()) >= kLargeShare) {
    lead += " Cancelled work need not be waste: training is often stopped once it is good enough.";
  }
  return lead;
}

}  // namespace
}  // namespace studies

Section outcomes_section(const ClusterContext& context, const studies::Outcomes& outcomes) {
  using namespace studies;
  const Method method = method_of(context);
  const Table by_outcome = outcome_table(outcomes, method);
  Section section{.key = "outcomes",
                  .title = "How jobs ended",
                  .lead = lead_of(outcomes),
                  .facts = {method_fact(context, "outcomes", meaning_of(method))},
                  .charts = {tally_chart(by_outcome, "Outcomes, by count and by GPU time")},
                  .tables = {by_outcome, state_table(outcomes, method)}};
  if (context.selection.gpu_attempts.empty()) return withheld(section, "");
  if (!outcomes.tells_states()) {
    return withheld(section, "The input has no states. sacct's State column tells.");
  }
  return section;
}

}  // namespace gputally
