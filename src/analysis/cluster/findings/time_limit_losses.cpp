#include <algorithm>
#include <map>
#include <queue>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "analysis/cluster/findings/rules.hpp"
#include "analysis/cluster/findings/tally.hpp"
#include "analysis/cluster/findings/wording.hpp"
#include "base/text.hpp"

namespace gputally::findings {
namespace {

/// What a job that saves a checkpoint every hour loses on average.
constexpr double kLastStretchS = 30 * kMinute;
/// A weekend may pass before somebody submits the next link by hand.
constexpr double kLongestPauseS = 3 * kDay;
/// A job may submit its own next link shortly before it ends.
constexpr double kLongestLeadS = kHour;

struct Timeout {
  const Run* run;
  /// Whether it continues an earlier run or a later one continues it.
  bool is_chained;
};

/// Finds the long runs that hit their limit, and pairs each with the run that continues it, if any.
class ChainFinder {
 public:
  ChainFinder(const ClusterContext& context, History& history)
      : table_(context.table()), history_(history) {
    std::vector<bool> has_timeouts(history.series_count());
    for (const Run& run : history.runs_by_start()) {
      const bool is_long_timeout =
          run.state == State::kTimeout && run.run_s >= context.site.thresholds.long_run_s;
      if ((!is_long_timeout && !has_timeouts[run.series]) || run.is_interactive) continue;
      has_timeouts[run.series] = true;
      Unpaired& unpaired = unpaired_[{run.series, *history.job(run).gpus}];
      const bool continues = pair_up(run, unpaired);
      if (!is_long_timeout) continue;
      unpaired.emplace(run.end_s(), timeouts_.size());
      timeouts_.push_back({.run = &run, .is_chained = continues});
    }
    pair_with_pending();
  }

  [[nodiscard]] const std::vector<Timeout>& timeouts() const { return timeouts_; }

 private:
  /// Ends, and indices into `timeouts_`, the earliest on top.
  using End = std::pair<double, std::size_t>;
  using Unpaired = std::priority_queue<End, std::vector<End>, std::greater<>>;

  bool pair_up(const Run& run, Unpaired& unpaired) {
    const Job& job = history_.job(run);
    const Maybe<> submit_s = job.submit_s.or_else(job.start_s);
    while (!unpaired.empty() && submit_s > unpaired.top().first + kLongestPauseS) unpaired.pop();
    if (unpaired.empty()) return false;

    const auto [end_s, index] = unpaired.top();
    Timeout& timeout = timeouts_[index];
    const bool is_independent = run.start_s < end_s || job.eligible_s < end_s - kLongestLeadS;
    if (is_independent || (unpaired.size() > 1 && are_siblings(*timeout.run, run))) return false;
    unpaired.pop();
    // Asking for more time is the mark of a second try from the beginning.
    if (run.limit_s > timeout.run->limit_s) return false;
    timeout.is_chained = true;
    return true;
  }

  /// Tasks of one array do different work, unless the array runs one at a time.
  [[nodiscard]] bool are_siblings(const Run& a, const Run& b) const {
    const std::string_view a_id = table_.id_of(history_.job(a));
    const std::string_view b_id = table_.id_of(history_.job(b));
    return a_id != b_id && array_id_of(a_id) == array_id_of(b_id);
  }

  void pair_with_pending() {
    for (const auto& [key, unpaired] : unpaired_) {
      if (unpaired.size() != 1) continue;
      const auto [end_s, index] = unpaired.top();
      if (history_.pending_since_s(*timeouts_[index].run) <= end_s + kLongestPauseS) {
        timeouts_[index].is_chained = true;
      }
    }
  }

  const JobTable& table_;
  const History& history_;
  std::vector<Timeout> timeouts_;
  /// By series and number of GPUs.
  std::map<std::pair<std::uint32_t, double>, Unpaired> unpaired_;
};

std::string assumption(bool has_nameless_runs) {
  return fmt::format(
      "A run that nothing continued counts in full, which is an upper bound: if it saved "
      "checkpoints, it lost only its last stretch. A link in a chain counts for its last {}.{}",
      readable_duration(kLastStretchS),
      has_nameless_runs ? " Without job names, most chains cannot be recognised." : "");
}

}  // namespace

std::optional<Finding> find_time_limit_losses(const ClusterContext& context, History& history) {
  const ChainFinder chains(context, history);
  Tally tally(context);
  std::int64_t links = 0;
  double links_gpu_s = 0;
  bool has_nameless_runs = false;
  for (const auto& [run, is_chained] : chains.timeouts()) {
    if (!run->is_counted) continue;
    const Job& job = history.job(*run);
    const double gpu_s = is_chained
                             ? history.gpu_s_after(*run, std::max(0.0, run->run_s - kLastStretchS))
                             : history.gpu_s(*run);
    if (gpu_s == 0) continue;
    tally.add(job, history.user_of(*run), gpu_s);
    history.stake_end(*run, gpu_s);
    links += is_chained ? 1 : 0;
    links_gpu_s += is_chained ? gpu_s : 0;
    has_nameless_runs |= job.name == kNoSymbol;
  }
  // Chains alone are good practice.
  if (tally.jobs() == links) return std::nullopt;

  std::string evidence = fmt::format(
      "{} of {} or more hit the limit with no run to continue the work ({}). ",
      counted(tally.jobs() - links, "run"), readable_duration(context.site.thresholds.long_run_s),
      gpu_hours_text(tally.gpu_s() - links_gpu_s));
  if (links > 0) {
    evidence += fmt::format("The last stretches of {} add {}. ", counted(links, "chained run"),
                            gpu_hours_text(links_gpu_s));
  }
  return tally.sized(
      {.id = "time-limit-losses",
       .title = "Long runs end at their time limit",
       .evidence = evidence + largest_sources_text(context, tally, owner_of),
       .assumption = assumption(has_nameless_runs),
       .next_step =
           "Ask the owners to save a checkpoint before the limit and resume from it. This "
           "line sends USR1 to the batch script 10 minutes ahead; the script must trap it.",
       .command = "#SBATCH --signal=B:USR1@600"});
}

}  // namespace gputally::findings
