#include <algorithm>
#include <cmath>
#include <vector>

#include <fmt/format.h>

#include "analysis/cluster/findings/rules.hpp"
#include "analysis/cluster/findings/tally.hpp"
#include "analysis/cluster/findings/wording.hpp"
#include "analysis/cluster/time_limits.hpp"
#include "base/text.hpp"

namespace gputally::findings {
namespace {

constexpr int kLeastCompletedRuns = 10;
/// Trimming less than this from a limit would hardly help the scheduler.
constexpr double kLeastSpareS = 2 * kHour;
constexpr double kMargin = 1.5;

struct Need {
  /// Over runs in any state, so that the advice would have cut none of them short.
  float longest_s = 0;
  int completed_runs = 0;

  [[nodiscard]] double fitting_limit_s() const { return time_limit_for(longest_s, kMargin); }
};

std::vector<Need> needs_by_series(History& history) {
  std::vector<Need> needs(history.series_count());
  for (const Run& run : history.runs()) {
    Need& need = needs[run.series];
    need.longest_s = std::max(need.longest_s, run.run_s);
    need.completed_runs += run.state == State::kCompleted ? 1 : 0;
  }
  return needs;
}

/// The least limit that is oversized; missing where too few runs tell the need.
Maybe<> oversized_from_s(const Need& need, const Thresholds& thresholds) {
  if (need.completed_runs < kLeastCompletedRuns) return {};
  return std::max(thresholds.limit_over_need * need.longest_s,
                  need.fitting_limit_s() + kLeastSpareS);
}

}  // namespace

std::optional<Finding> find_oversized_time_limits(const ClusterContext& context, History& history) {
  const Thresholds& thresholds = context.site.thresholds;
  const std::vector<Need> needs = needs_by_series(history);
  std::vector<Maybe<>> from_s;
  from_s.reserve(needs.size());
  for (const Need& need : needs) from_s.push_back(oversized_from_s(need, thresholds));

  Tally requested(context);
  for (const Run& run : history.runs()) {
    const bool is_oversized = from_s[run.series] <= run.limit_s.value_or(0);
    if (!is_oversized || !run.is_counted || run.is_interactive || run.state != State::kCompleted)
      continue;
    const Job& job = history.job(run);
    requested.add(job, run.series,
                  *job.gpus * (*run.limit_s - needs[run.series].fitting_limit_s()));
  }
  if (requested.jobs() == 0) return std::nullopt;

  const Source worst = requested.largest_sources().front();
  const Need& need = needs[worst.key];
  const std::string name = series_name(context, *worst.largest_job);
  Finding finding = requested.sized(
      {.id = "oversized-time-limits",
       .title = "Time limits are far above what the jobs need",
       .evidence = fmt::format(
           "{} asked for at least {:g} times the longest run of the same job, {} more than a "
           "fitting limit. Most is from {}: {} with limits such as {}, though none took over {}.",
           counted(requested.jobs(), "completed run"), thresholds.limit_over_need,
           gpu_hours_text(requested.gpu_s()), name, counted(worst.jobs, "run"),
           readable_duration(*worst.largest_job->limit_s), readable_duration(need.longest_s)),
       .assumption = "The unused part of a limit is never allocated, so this frees no GPU-hours. "
                     "It keeps jobs out of the gaps that backfill could use, so they wait longer.",
       .next_step = fmt::format("Give {} this limit, which is at least 1.5 times its "
                                "longest run.",
                                name),
       .command = "#SBATCH --time=" + slurm_duration(std::llround(need.fitting_limit_s()))});
  finding.gpu_hours = 0;
  return finding;
}

}  // namespace gputally::findings
