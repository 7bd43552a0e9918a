#include <cmath>

#include <fmt/format.h>

#include "analysis/cluster/time_limits.hpp"
#include "analysis/review/grounds.hpp"

namespace gputally::review {
namespace {

/// Slurm lets a job overstay a little, which says nothing about its need.
Maybe<> limit_that_it_hit_s(const Run& run) {
  if (run.job->state != State::kTimeout || run.job->launch == Launch::kInteractive) return {};
  return run.job->limit_s.widened().or_else(run.job->run_s);
}

/// Whether its GPUs did next to nothing in the last half of the run, or stalled for as long.
bool may_have_hung(const Run& run) {
  const TimeSplit& split = run.seen.split;
  const double dead_s =
      split.seconds(Part::kTail) + split.seconds(Part::kStalled) + split.seconds(Part::kNeverUsed);
  return dead_s > 0 && dead_s >= split.total_s() / 2;
}

void raise_time(Advice& advice, const Grounds& grounds, double wanted_s) {
  // A limit that the job was granted beyond the partition's shows that another rule holds.
  const Maybe<> most_s = grounds.room.longest_s < advice.asked ? Maybe<>{} : grounds.room.longest_s;
  if (most_s <= advice.asked) {
    advice.verdict = Verdict::kKeep;
    advice.reason += " No more is allowed here, so save checkpoints and resume from them.";
    return;
  }
  advice.verdict = Verdict::kRaise;
  advice.advised = least(wanted_s, most_s);
  if (most_s < wanted_s) advice.reason += " This is the most that is allowed here.";
  if (!grounds.room.is_of_partition) advice.reason += " The partition may allow less.";
}

void judge_time_out(Advice& advice, const Grounds& grounds, const Run& run) {
  const Maybe<> hit_s = Grounds::most(grounds.deciding, limit_that_it_hit_s);
  const Maybe<> completed_s = Grounds::most(grounds.all, [](const Run& each) {
    return each.job->state == State::kCompleted ? each.job->run_s : Maybe<>{};
  });
  advice.reason = fmt::format("{} timed out at {}", grounds.name(run), readable_duration(*hit_s));
  if (!grounds.asked.job->started && advice.asked > hit_s) {
    advice.verdict = Verdict::kKeep;
    advice.reason += ", and this limit is longer.";
    return;
  }
  const bool has_longer = completed_s > hit_s;
  advice.reason +=
      has_longer ? fmt::format(", and a completed run took {}.", readable_duration(*completed_s))
                 : ", so its need is unknown; twice that or more is a guess.";
  raise_time(advice, grounds,
             std::max(time_limit_for(*greatest(hit_s, advice.asked), 2),
                      time_limit_for(completed_s.value_or(0), 1.5)));
  if (may_have_hung(run)) advice.reason += " Its GPUs long did nothing: first see whether it hung.";
}

void judge_length(Advice& advice, const Grounds& grounds) {
  const std::string took =
      fmt::format("{} took {}{}", grounds.the("longest"), readable_duration(grounds.longest_s),
                  advice.asked ? " of " + readable_duration(*advice.asked) : "");
  const Maybe<> completed_s = Grounds::most(grounds.deciding, [](const Run& run) {
    return run.job->state == State::kCompleted ? run.job->run_s : Maybe<>{};
  });
  if (completed_s >= advice.asked * kNearLimit) {
    advice.reason = took + ", which leaves little to spare.";
    raise_time(advice, grounds, time_limit_for(*completed_s, 1.25));
    return;
  }
  if (!grounds.doubt.empty()) {
    advice.reason = fmt::format("{}, but {}.", took, grounds.doubt);
    return;
  }
  const double margin = grounds.is_established() ? 1.5 : 2;
  // This run may have been only the last link of a chain.
  const Maybe<> after_time_out_s = Grounds::most(grounds.all, limit_that_it_hit_s) * 2.0;
  const double fitting_s =
      time_limit_for(*greatest(grounds.longest_s * grounds.slowdown * margin, after_time_out_s), 1);
  if (fitting_s > advice.asked * kWorthLowering || fitting_s > grounds.room.longest_s) {
    advice.verdict = Verdict::kKeep;
    advice.reason = took + (after_time_out_s ? ", and one timed out." : ".");
    return;
  }
  advice.verdict = advice.asked ? Verdict::kLower : Verdict::kSet;
  advice.advised = fitting_s;
  advice.reason =
      after_time_out_s >= grounds.longest_s * grounds.slowdown * margin
          ? took + ". This is twice the limit at which one timed out."
          : fmt::format("{}. This allows {:g} times that{}.", took, margin,
                        grounds.slowdown > 1 ? ", and more for the smaller request" : "");
}

}  // namespace

Advice advise_time(const Grounds& grounds) {
  const Maybe<> limit_s = grounds.asked.job->limit_s.widened();
  Advice advice{.resource = "time", .unit = "s", .asked = limit_s > 0.0 ? limit_s : Maybe<>{}};
  advice.advised = advice.asked;
  const Run* timed_out = Grounds::first(
      grounds.deciding, [](const Run& run) { return limit_that_it_hit_s(run) > 0.0; });
  if (timed_out != nullptr) {
    judge_time_out(advice, grounds, *timed_out);
  } else if (grounds.longest_s > 0) {
    judge_length(advice, grounds);
  } else {
    advice.reason = "No run like it has a length on record.";
  }
  if (advice.advised)
    advice.line = "#SBATCH --time=" + slurm_duration(std::llround(*advice.advised));
  return advice;
}

}  // namespace gputally::review
