#include <cmath>
#include <functional>

#include <fmt/format.h>

#include "analysis/review/grounds.hpp"
#include "analysis/review/subject.hpp"
#include "base/figures.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace gputally::review {
namespace {

constexpr double kLeastMemoryMib = 2 * kMibInGib;
/// A data loader needs one besides the process that drives the GPU.
constexpr double kLeastCpusPerGpu = 2;
/// A GPU that is busier than this would gain little from more CPUs.
constexpr double kFedUtilPct = 70;
constexpr int kKilled = 128 + 9;

double up_to_gib(double mib) { return std::ceil(mib / kMibInGib) * kMibInGib; }

Maybe<> memory_that_ran_out_mib(const Run& run) {
  return run.ran_out_of_memory() ? run.memory_mib().or_else(run.host.node_memory_mib) : Maybe<>{};
}

/// `figure` is something that accounting takes from a job's steps.
void explain_no_steps(Advice& advice, const Grounds& grounds, const Run& run,
                      std::string_view figure) {
  const bool has_raw_id = run.job->raw_id != 0;
  if (!run.job->started) {
    advice.reason = grounds.name(run) + " has not run.";
  } else if (is_unfinished(run.job->state)) {
    advice.reason = fmt::format("Slurm records its {} when it ends.", figure);
    if (has_raw_id)
      advice.command = fmt::format("sstat -a -j {} -o JobID,MaxRSS,AveCPU", run.job->raw_id);
  } else if (run.job->run_s < kShortestTellingS) {
    advice.reason =
        fmt::format("{} was too short for its {} to be known.", grounds.name(run), figure);
  } else {
    advice.reason = fmt::format("The {} of its steps is not on record.", figure);
    if (!family_of(run.id).empty()) {
      advice.command =
          fmt::format("sacct -j {} -o JobID,NTasks,MaxRSS,TotalCPU", shell_quoted(run.id));
    }
  }
}

void raise_memory(Advice& advice, const Grounds& grounds, double wanted_mib) {
  const Maybe<> node_mib = grounds.room.node_memory_mib;
  if (node_mib <= advice.asked) {
    advice.verdict = Verdict::kKeep;
    advice.reason += " A node here has no more, so use less or take larger nodes.";
    return;
  }
  advice.verdict = Verdict::kRaise;
  advice.advised = least(up_to_gib(wanted_mib), node_mib);
  if (advice.advised == node_mib) {
    // Slurm may keep some of a node's memory for itself, so the figure could be refused.
    advice.line = "#SBATCH --mem=0";
    advice.reason +=
        fmt::format(" 0 asks for all that a node has, about {}.", memory_in_words(node_mib));
  }
}

void judge_out_of_memory(Advice& advice, const Grounds& grounds, const Run& run) {
  const Maybe<> hit_mib = Grounds::most(grounds.all, memory_that_ran_out_mib);
  advice.reason = grounds.name(run) + " ran out of memory";
  if (!hit_mib) {
    advice.reason += ", and its request is not on record. Ask for twice as much.";
  } else if (!grounds.asked.job->started && advice.asked > hit_mib) {
    advice.verdict = Verdict::kKeep;
    advice.reason += fmt::format(" at {}, and this request is larger.", memory_in_words(hit_mib));
  } else {
    const Maybe<> peak_mib =
        Grounds::most(grounds.all, [](const Run& each) { return each.host.node_memory_mib; });
    advice.reason += fmt::format(" at {}, so its need is unknown; doubling is a guess.",
                                 memory_in_words(memory_that_ran_out_mib(run).or_else(hit_mib)));
    raise_memory(advice, grounds,
                 *greatest(greatest(hit_mib, advice.asked) * 2.0, peak_mib * 1.25));
  }
}

/// `growth` is how many times as many CPUs are advised. Each worker on them holds its own data.
void judge_peak(Advice& advice, const Grounds& grounds, double growth) {
  const auto peak_of = [](const Run& run) { return run.host.node_memory_mib; };
  const double peak_mib = *Grounds::most(grounds.all, peak_of);
  const std::string held =
      fmt::format("{} held {}{}{}", grounds.the("largest"), memory_in_words(peak_mib),
                  advice.asked ? " of " + memory_in_words(advice.asked) : "",
                  grounds.asked.nodes() > 1 ? " on a node" : "");
  const Maybe<> after_running_out_mib = Grounds::most(grounds.all, memory_that_ran_out_mib) * 2.0;
  const double margin = grounds.is_established() ? 1.25 : 1.5;
  const double fitting_mib = up_to_gib(
      *greatest(std::max(kLeastMemoryMib, peak_mib * growth * margin), after_running_out_mib));
  if (!grounds.doubt.empty()) {
    const auto was_killed = [](const Run& run) {
      return run.job->state == State::kFailed && run.host.exit_code == kKilled;
    };
    advice.reason = fmt::format("{}, but {}.", held, grounds.doubt);
    if (Grounds::first(grounds.deciding, was_killed) != nullptr)
      advice.reason += " Exit code 137 often means that memory ran out between two samples.";
  } else if (growth > 1 && peak_mib * growth >= advice.asked * kNearLimit) {
    advice.reason = held + ", and more workers will hold more.";
    raise_memory(advice, grounds, fitting_mib);
  } else if (fitting_mib > advice.asked * kWorthLowering ||
             fitting_mib > grounds.room.node_memory_mib) {
    advice.verdict = Verdict::kKeep;
    advice.reason = held + (after_running_out_mib ? ", and one ran out." : ".");
    if (peak_mib >= advice.asked * kNearLimit)
      advice.reason += " That is near the limit, though cached files may count in it.";
  } else {
    advice.verdict = advice.asked ? Verdict::kLower : Verdict::kSet;
    advice.advised = fitting_mib;
    advice.reason = after_running_out_mib >= peak_mib * growth * margin
                        ? held + ". This is twice the request at which one ran out."
                        : fmt::format("{}. This allows {:g} times that{}.", held, margin,
                                      growth > 1 ? ", and more for the new workers" : "");
  }
}

/// Over the GPUs that worked. Missing if they were not watched.
Maybe<> busiest_gpu_pct(const Run& run) {
  Maybe<> util_pct;
  for (const GpuSeen& gpu : run.seen.gpus) {
    if (gpu.has_worked && run.seen.is_watched()) util_pct = greatest(util_pct, gpu.util_pct);
  }
  return util_pct;
}

/// `unit` is the number of GPUs, since the request is for each, or else 1.
void judge_busy_cpus(Advice& advice, Grounds& grounds, double unit) {
  const double busy = *Grounds::most(grounds.all, std::mem_fn(&Run::busy_cpus));
  const double asked = *advice.asked;
  const bool has_gpus = grounds.asked.job->uses_gpus();
  const std::string kept = fmt::format("{} kept {} of {:g} CPUs busy", grounds.the("busiest"),
                                       cpus_in_words(busy), asked);
  const Maybe<> gpu_pct = Grounds::most(grounds.deciding, busiest_gpu_pct);
  const double more =
      std::floor(*least(2 * asked, grounds.room.node_cpus * grounds.asked.nodes()) / unit) * unit;
  const double fewer = std::max(has_gpus ? kLeastCpusPerGpu : 1, std::ceil(2 * busy / unit)) * unit;
  advice.verdict = Verdict::kKeep;
  advice.reason = kept + ".";
  if (!grounds.doubt.empty()) {
    advice.verdict = Verdict::kCannotTell;
    advice.reason = fmt::format("{}, but {}.", kept, grounds.doubt);
  } else if (Grounds::most(grounds.deciding, std::mem_fn(&Run::busy_cpus)) >= asked * kNearLimit &&
             gpu_pct < kFedUtilPct && more > asked) {
    advice.verdict = Verdict::kRaise;
    advice.advised = more;
    advice.reason = fmt::format("{} and no GPU over {}. Start more workers on these.", kept,
                                readable_share(gpu_pct / 100.0));
    // On n CPUs, work takes at most its CPU time over n longer than on any number (Brent).
  } else if (fewer <= asked / 2 && grounds.try_slowing(busy / fewer)) {
    advice.verdict = Verdict::kLower;
    advice.advised = fewer;
    advice.reason = fmt::format("{}. {:g} allow twice that.", kept, fewer);
  }
}

void write_memory_line(Advice& advice, const Run& asked, const Advice& gpus, bool is_beside_less) {
  const double nodes = asked.nodes();
  if (!advice.line.empty() || !advice.advised) return;
  // Nodes may have had unequal parts of what was asked for.
  if (nodes > 1 && !is_change(advice.verdict) && !is_beside_less) return;
  // --mem is for each node, so it fails if Slurm packs the tasks on fewer.
  const bool is_even = gpus.advised >= 1.0 && std::fmod(*gpus.advised, nodes) == 0;
  if (nodes > 1 && !is_even) {
    advice.reason += fmt::format(
        " Its tasks may be spread otherwise next time, so ask for {} in all, in the way that you "
        "did.",
        memory_in_words(advice.advised * nodes));
    return;
  }
  const std::int64_t mib = std::llround(std::ceil(*advice.advised));
  advice.line =
      fmt::format("#SBATCH {}--mem={}",
                  nodes > 1 && gpus.line.empty() ? fmt::format("--nodes={:g} ", nodes) : "",
                  mib % 1024 == 0 ? fmt::format("{}G", mib / 1024) : fmt::format("{}M", mib));
}

void write_cpus_per_gpu(Advice& advice, const Grounds& grounds, double gpus) {
  const double fewer = std::floor(*advice.advised / gpus);
  const double each = fewer * gpus >= advice.advised * kNearLimit ? fewer : fewer + 1;
  // They may be all that a node has, and one more would be refused.
  if (each > fewer && !(each * gpus <= grounds.room.node_cpus * grounds.asked.nodes())) {
    advice.reason += fmt::format(" See that it still gets {:g} in all.", *advice.advised);
    return;
  }
  advice.advised = each * gpus;
  advice.line = fmt::format("#SBATCH --cpus-per-gpu={:g}", each);
  advice.reason += " This does not set $SLURM_CPUS_PER_TASK.";
}

}  // namespace

Advice advise_memory(const Grounds& grounds, const Advice& gpus, const Advice& cpus) {
  const Maybe<> asked_mib = grounds.asked.memory_mib();
  Advice advice{
      .resource = "memory", .unit = "mib_per_node", .asked = asked_mib, .advised = asked_mib};
  const Run* ran_out = Grounds::first(grounds.deciding, std::mem_fn(&Run::ran_out_of_memory));
  const Run* unseen =
      Grounds::first(grounds.deciding, [](const Run& run) { return !run.host.is_memory_whole; });
  if (ran_out != nullptr) {
    judge_out_of_memory(advice, grounds, *ran_out);
  } else if (unseen != nullptr) {
    explain_no_steps(advice, grounds, *unseen, "peak memory");
  } else {
    judge_peak(advice, grounds, cpus.verdict == Verdict::kRaise ? *cpus.advised / *cpus.asked : 1);
  }
  // Memory may have been asked for by the GPU or by the CPU.
  write_memory_line(advice, grounds.asked, gpus,
                    gpus.advised < gpus.asked || cpus.advised < cpus.asked);
  return advice;
}

Advice advise_cpus(Grounds& grounds, const Advice& gpus) {
  const Maybe<> asked = grounds.asked.job->cpus.widened();
  Advice advice{.resource = "cpus", .unit = "cpus", .asked = asked, .advised = asked};
  if (!(asked > 0.0)) return advice;
  // The number of tasks is not on record, and a line for each GPU holds for any.
  const bool is_by_gpu = gpus.advised >= 1.0 && std::fmod(*gpus.advised, 1) == 0;
  const double unit = is_by_gpu ? *gpus.advised : 1;
  if (const Run* unseen =
          Grounds::first(grounds.deciding, [](const Run& run) { return !run.busy_cpus(); })) {
    explain_no_steps(advice, grounds, *unseen, "CPU time");
  } else {
    judge_busy_cpus(advice, grounds, unit);
  }
  // CPUs that were asked for by the GPU would shrink with the GPUs.
  if (is_by_gpu && (is_change(advice.verdict) || gpus.advised < gpus.asked)) {
    write_cpus_per_gpu(advice, grounds, unit);
  } else if (is_change(advice.verdict)) {
    advice.reason += fmt::format(" For one task that is --cpus-per-task={:g}; several share them.",
                                 *advice.advised);
  }
  return advice;
}

}  // namespace gputally::review
