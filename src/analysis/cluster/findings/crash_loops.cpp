#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "analysis/cluster/findings/rules.hpp"
#include "analysis/cluster/findings/tally.hpp"
#include "analysis/cluster/findings/wording.hpp"
#include "base/text.hpp"

namespace gputally::findings {
namespace {

/// Failures further apart than this are separate mishaps.
constexpr double kLongestPauseS = kDay;

struct Crash {
  const Run* run;
  std::uint32_t streak;
};

/// Unbroken stretches of quick failures within a series.
struct Streaks {
  std::vector<Crash> crashes;
  std::vector<int> lengths;
};

bool is_crash(const Run& run, const Thresholds& thresholds) {
  const bool has_failed = run.state == State::kFailed || run.state == State::kOutOfMemory ||
                          run.state == State::kRequeued;
  return has_failed && run.run_s <= thresholds.crash_s;
}

/// A run that the cluster ended says nothing about the job, either way.
bool is_neutral(const Run& run) {
  return run.is_claimed || run.state == State::kNodeFail || run.state == State::kBootFail ||
         run.state == State::kPreempted;
}

Streaks find_streaks(History& history, const Thresholds& thresholds) {
  struct Latest {
    std::uint32_t streak = 0;
    std::uint32_t start_s = 0;
    bool is_open = false;
  };
  std::vector<Latest> latest_by_series(history.series_count());
  Streaks streaks;
  for (const Run& run : history.runs_by_start()) {
    if (run.is_interactive || !run.is_dated || is_neutral(run)) continue;
    Latest& latest = latest_by_series[run.series];
    if (!is_crash(run, thresholds)) {
      latest.is_open = false;
      continue;
    }
    if (!latest.is_open || run.start_s - latest.start_s > kLongestPauseS) {
      latest = {.streak = static_cast<std::uint32_t>(streaks.lengths.size()), .is_open = true};
      streaks.lengths.push_back(0);
    }
    latest.start_s = run.start_s;
    ++streaks.lengths[latest.streak];
    if (run.is_counted) streaks.crashes.push_back({.run = &run, .streak = latest.streak});
  }
  return streaks;
}

std::string command_for(const ClusterContext& context, const History& history, const Job& job) {
  const std::string id = shown(context, Names::Kind::kJobId, context.table().id_of(job));
  if (id.empty()) return "#SBATCH --no-requeue";
  return fmt::format("{} -D -P --jobs={} -o JobID,State,ExitCode,Elapsed,NodeList,WorkDir",
                     slurm_command(context, history, "sacct", job), shell_quoted(id));
}

}  // namespace

std::optional<Finding> find_crash_loops(const ClusterContext& context, History& history) {
  const Thresholds& thresholds = context.site.thresholds;
  const Streaks streaks = find_streaks(history, thresholds);
  Tally tally(context);
  int longest = 0;
  for (const auto& [run, streak] : streaks.crashes) {
    if (streaks.lengths[streak] < thresholds.crash_loop_failures) continue;
    tally.add(history.job(*run), run->series, history.gpu_s(*run));
    history.stake(*run, history.gpu_s(*run));
    longest = std::max(longest, streaks.lengths[streak]);
  }
  if (tally.jobs() == 0) return std::nullopt;

  return tally.sized(
      {.id = "crash-loops",
       .title = "The same jobs fail quickly again and again",
       .evidence =
           fmt::format("{} failed within {} of starting, up to {} in a row. {}",
                       counted(tally.jobs(), "run"), readable_duration(thresholds.crash_s),
                       with_thousands(longest), largest_sources_text(context, tally, series_name)),
       .assumption = "These runs produced nothing. A run that was requeued as quickly counts as "
                     "failed.",
       .next_step = "Look up the exit code, and the log in the working directory. Ask the owners "
                    "to cap their retries, and to try one task before a whole array.",
       .command = command_for(context, history, *tally.largest_sources().front().largest_job)});
}

}  // namespace gputally::findings
