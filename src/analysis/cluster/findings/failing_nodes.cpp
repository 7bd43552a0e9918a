#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/cluster/findings/node_trials.hpp"
#include "analysis/cluster/findings/rules.hpp"
#include "analysis/cluster/findings/tally.hpp"
#include "analysis/cluster/findings/wording.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"

namespace gputally::findings {
namespace {

/// The chance that any node of a sound cluster is blamed is at most this.
constexpr double kFalseAlarmChance = 0.01;
/// The test asks whether the odds of failing on the node are this many times the usual.
constexpr double kOddsRatio = 4;
/// No user may supply more of the evidence needed, so it takes three.
constexpr double kMostFromOneUser = 0.4;

using OnNode = std::vector<NodeTrials::GroupOnNode>;

/// A likelihood-ratio test. If nodes make no difference, then given a group's failures on all nodes
/// (a share p), its k failures in n trials on one node are hypergeometric, and the mean of
///   ratio = kOddsRatio^k / (1 - p + p kOddsRatio)^n
/// is at most 1 (Hoeffding's comparison with the binomial). So is that of the product over groups,
/// capped or not, which thus reaches nodes / kFalseAlarmChance on some node with at most that
/// chance (Markov's inequality).
class NodeTest {
 public:
  explicit NodeTest(const NodeTrials& trials)
      : groups_(trials.groups()),
        needed_(std::log(static_cast<double>(trials.by_node().size()) / kFalseAlarmChance)) {
    for (const NodeTrials::Group& group : groups_) {
      const double share = static_cast<double>(group.outcomes.failures) / group.outcomes.trials;
      log_means_.push_back(std::log1p(share * (kOddsRatio - 1)));
    }
  }

  [[nodiscard]] bool blames(const OnNode& node) const {
    double uncapped = 0;
    for (const auto& entry : node) uncapped += log_ratio(entry);
    if (uncapped < needed_) return false;

    std::map<Symbol, double> by_user;
    for (const auto& entry : node) by_user[groups_[entry.group].user] += log_ratio(entry);
    double capped = 0;
    for (const auto& [user, sum] : by_user) capped += std::min(sum, kMostFromOneUser * needed_);
    return capped >= needed_;
  }

 private:
  [[nodiscard]] double log_ratio(const NodeTrials::GroupOnNode& entry) const {
    return (entry.outcomes.failures * std::log(kOddsRatio)) -
           (entry.outcomes.trials * log_means_[entry.group]);
  }

  const std::vector<NodeTrials::Group>& groups_;
  double needed_;
  std::vector<double> log_means_;
};

struct Suspect {
  double trials = 0;
  double failures = 0;
  /// Had each group failed as often as it does on the other nodes.
  double expected_failures = 0;
  double last_failure_s = 0;

  [[nodiscard]] double excess_share() const { return 1 - (expected_failures / failures); }
};

Suspect suspect_of(const OnNode& node, const NodeTrials& trials) {
  Suspect suspect;
  for (const auto& [group, here] : node) {
    const Outcomes& all = trials.groups()[group].outcomes;
    const Maybe<> share_elsewhere =
        Maybe<>(all.failures - here.failures) / (all.trials - here.trials);
    suspect.trials += here.trials;
    suspect.failures += here.failures;
    suspect.expected_failures += (share_elsewhere * here.trials).value_or(here.failures);
  }
  return suspect;
}

std::map<std::uint32_t, Suspect> find_suspects(const NodeTrials& trials) {
  const NodeTest test(trials);
  std::map<std::uint32_t, Suspect> suspects;
  for (std::uint32_t node = 0; node < trials.by_node().size(); ++node) {
    if (!test.blames(trials.by_node()[node])) continue;
    const Suspect suspect = suspect_of(trials.by_node()[node], trials);
    if (suspect.excess_share() > 0) suspects.emplace(node, suspect);
  }
  return suspects;
}

std::string node_name(const ClusterContext& context, const Source& source) {
  return shown(context, Names::Kind::kNode, context.table().symbols[source.largest_job->nodes]);
}

std::string describe(const ClusterContext& context, const Source& source, const Suspect& suspect) {
  const bool has_date = context.table().clock == Clock::kUnix && source.largest_job->placed_s();
  return fmt::format(
      "On {}, {} of the runs compared failed, against {} for the same users elsewhere ({}{}).",
      node_name(context, source), readable_share(suspect.failures / suspect.trials),
      readable_share(suspect.expected_failures / suspect.trials), counted(source.jobs, "failure"),
      has_date ? ", the last at " + context.zone.readable(suspect.last_failure_s) : "");
}

}  // namespace

std::optional<Finding> find_failing_nodes(const ClusterContext& context, History& history) {
  const NodeTrials trials(context, history);
  std::map<std::uint32_t, Suspect> suspects = find_suspects(trials);
  if (suspects.empty()) return std::nullopt;

  Tally tally(context);
  for (Run& run : history.runs()) {
    const std::uint32_t node = trials.node_of(run);
    if (!suspects.contains(node) || !is_failure(run.state) || !trials.testifies(run)) continue;
    Suspect& suspect = suspects[node];
    suspect.last_failure_s = std::max(suspect.last_failure_s, run.end_s());
    run.is_claimed = true;
    if (!run.is_counted) continue;
    const double gpu_s = suspect.excess_share() * history.gpu_s(run);
    tally.add(history.job(run), node, gpu_s);
    history.stake(run, gpu_s);
  }
  if (tally.jobs() == 0) return std::nullopt;

  const std::vector<Source> worst = tally.largest_sources();
  std::vector<std::string> sentences;
  sentences.reserve(worst.size());
  for (const Source& source : worst) {
    sentences.push_back(describe(context, source, suspects[source.key]));
  }
  return tally.sized(
      {.id = "failing-nodes",
       .title = "Jobs fail unusually often on " + counted(tally.source_count(), "node"),
       .evidence = fmt::to_string(fmt::join(sentences, " ")),
       .assumption =
           "A failed run lost all its time, and only the failures beyond the usual count. "
           "Jobs on several nodes are left out, since any of them may be the cause.",
       .next_step = "Unless the node has been repaired since, drain it, then look for Xid errors "
                    "in its kernel log and run dcgmi diag -r 3.",
       .command =
           fmt::format("{} update NodeName={} State=DRAIN Reason='jobs fail unusually often'",
                       slurm_command(context, history, "scontrol", *worst.front().largest_job),
                       shell_quoted(node_name(context, worst.front())))});
}

}  // namespace gputally::findings
