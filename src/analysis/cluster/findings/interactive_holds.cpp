#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/cluster/findings/rules.hpp"
#include "analysis/cluster/findings/tally.hpp"
#include "analysis/cluster/findings/wording.hpp"
#include "base/text.hpp"

namespace gputally::findings {
namespace {

/// Slurm ends a job a little after its limit, so a session that kept to the threshold overruns it.
constexpr double kOverrunS = 5 * kMinute;

}  // namespace

std::optional<Finding> find_interactive_holds(const ClusterContext& context, History& history) {
  const double hold_s = context.site.thresholds.interactive_hold_s;
  Tally tally(context);
  float longest_s = 0;
  for (const Run& run : history.runs()) {
    if (!run.is_interactive || !run.is_counted || run.run_s <= hold_s + kOverrunS) continue;
    const double excess_gpu_s = history.gpu_s_after(run, hold_s);
    if (excess_gpu_s == 0) continue;
    tally.add(history.job(run), history.user_of(run), excess_gpu_s);
    history.stake_end(run, excess_gpu_s);
    longest_s = std::max(longest_s, run.run_s);
  }
  if (tally.jobs() == 0) return std::nullopt;

  const std::string hold = readable_duration(hold_s);
  // Slurm takes a limit of 0 to mean none.
  const std::int64_t limit_s = std::llround(std::max(hold_s, kMinute));
  return tally.sized(
      {.id = "interactive-holds",
       .title = "Interactive sessions hold GPUs for a long time",
       .evidence = fmt::format("{} lasted over {}, the longest for {}. {}",
                               counted(tally.jobs(), "session"), hold, readable_duration(longest_s),
                               largest_sources_text(context, tally, owner_of)),
       .assumption = fmt::format("Only the time after the first {} counts, and it is an upper "
                                 "bound: job records cannot tell whether the GPUs were idle.",
                                 hold),
       .next_step = "Ask the owners to give sessions a limit and to run long work with sbatch. A "
                    "QOS for sessions, with MaxWall set, enforces it.",
       .command = fmt::format("salloc --gres=gpu:1 --time={}", slurm_duration(limit_s))});
}

}  // namespace gputally::findings
