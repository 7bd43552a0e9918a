#include "formats/jobs/job_draft.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace gputally {
namespace {

constexpr double kLongestSpanS = limits::kRunYears * 365 * kDay;
/// Clocks and records disagree by this much for no reason worth a word.
constexpr double kSlackS = 2;
constexpr Job kBlankJob;

bool is_near(Maybe<> a, Maybe<> b) { return a - b <= kSlackS && b - a <= kSlackS; }

/// Chooses between the two readings of a time in the hour that repeats: the one that keeps the
/// times in order and agrees with the elapsed time.
void resolve_repeated_hour(JobDraft& draft, JobBatch& batch) {
  Moment& start = draft.start;
  Moment& end = draft.end;
  if (draft.eligible.s < draft.submit.s)
    draft.eligible.s = draft.eligible.s + static_cast<double>(draft.eligible.repeat_s);
  if (start.repeat_s == 0 && end.repeat_s == 0) return;

  const Maybe<> ready_s = draft.eligible.s.or_else(draft.submit.s);
  std::optional<std::array<Maybe<>, 2>> chosen;
  bool is_open = false;
  for (const double start_shift_s : {0.0F, start.repeat_s}) {
    for (const double end_shift_s : {0.0F, end.repeat_s}) {
      const Maybe<> start_s = start.s + start_shift_s;
      const Maybe<> end_s = end.s + end_shift_s;
      const Maybe<> run_s = end_s - start_s;
      if (start_s < ready_s || run_s < 0.0 ||
          (run_s && draft.elapsed_s && !is_near(run_s, draft.elapsed_s)))
        continue;
      is_open |= chosen && (*chosen)[1] - (*chosen)[0] != run_s;
      chosen = chosen.value_or(std::array{start_s, end_s});
    }
  }
  if (is_open) batch.note(Oddity::kRepeatedHour);
  if (!chosen) return;
  start.s = (*chosen)[0];
  end.s = (*chosen)[1];
}

/// Slurm closes a job's record when it is resized, and opens one that is submitted and eligible at
/// that moment. When the job ends, 22.05 writes the first record's start into the last.
void begin_at_resize(JobDraft& draft) {
  const Maybe<> before_s = draft.submit.s - draft.start.s;
  if (!(before_s > kSlackS && draft.submit.s <= draft.end.s) || draft.was_allocated != true) return;
  if (draft.eligible.s < draft.submit.s || draft.eligible.s > draft.submit.s) return;
  // Clocks are put back between 23:00 and 04:00, which gives the same order.
  const bool is_at_night = std::fmod(*draft.start.s + kHour, kDay) < 5 * kHour;
  if (draft.start.is_local && is_at_night && before_s <= kHour) return;
  if (is_near(draft.end.s - draft.start.s, draft.elapsed_s))
    draft.elapsed_s = draft.end.s - draft.submit.s;
  draft.start = draft.submit;
}

State state_of(const JobDraft& draft) {
  if (draft.state != State::kUnknown || draft.end.s || !draft.tells_end) return draft.state;
  if (draft.start.s) return State::kRunning;
  return draft.tells_start && !draft.has_run && !(draft.elapsed_s > 0.0) ? State::kPending
                                                                         : State::kUnknown;
}

bool has_started(const JobDraft& draft, State state) {
  // The start of a pending job is only the scheduler's estimate.
  if (state == State::kPending) return false;
  if (draft.has_run || draft.elapsed_s > 0.0 || draft.end.s > draft.start.s) return true;
  const bool needs_a_run =
      state == State::kCompleted || state == State::kTimeout || state == State::kRunning;
  if (needs_a_run) return draft.was_allocated.value_or(true) || draft.start.s;
  // Slurm gives a job that is cancelled in the queue a start equal to its end.
  if (draft.start.s) return draft.was_allocated.value_or(true);
  if (draft.tells_start) return false;
  return draft.was_allocated.value_or(state != State::kCancelled || !draft.elapsed_s);
}

/// Sets the run of a job that has both a start and an end.
void set_run_between(const JobDraft& draft, Job& job, JobBatch& batch) {
  job.run_s = job.end_s - job.start_s;
  if (draft.start.is_date_only || draft.end.is_date_only) {
    if (!draft.elapsed_s) batch.note(Oddity::kDateOnly);
    job.run_s = draft.elapsed_s.or_else(job.run_s);
    if (!draft.end.is_date_only) job.start_s = job.end_s - job.run_s;
    job.end_s = job.start_s + job.run_s;
    return;
  }
  if (!draft.elapsed_s || (!draft.prefers_elapsed && is_near(job.run_s, draft.elapsed_s))) return;

  const double surplus_s = *job.run_s - *draft.elapsed_s;
  const bool lost_seconds = draft.start.is_coarse && std::abs(surplus_s) < kMinute;
  const bool is_clock_change =
      !draft.prefers_elapsed && draft.start.is_local && is_near(std::abs(surplus_s), kHour);
  if (is_clock_change) batch.note(Oddity::kClockChange);
  if (lost_seconds || draft.prefers_elapsed || (is_clock_change && job.run_s < 0.0)) {
    job.run_s = draft.elapsed_s;
    const bool included_wait = is_near(job.end_s - job.submit_s, job.run_s);
    if (draft.prefers_elapsed && included_wait) job.start_s = job.submit_s;
    job.end_s = job.start_s + job.run_s;
  } else if (!is_clock_change && job.run_s >= 0.0 && std::abs(surplus_s) >= kMinute) {
    batch.note(Oddity::kElapsedDiffers);
    // Whole numbers add up alike wherever the chunks end.
    batch.disputed_gpu_s += std::round(
        std::abs(surplus_s) * draft.allocated.gpus.or_else(draft.requested.gpus).value_or(0));
  }
}

void set_run(const JobDraft& draft, Job& job, JobBatch& batch) {
  job.start_s = draft.start.s.or_else(job.submit_s + draft.wait_s);
  if (is_unfinished(job.state)) {
    job.run_s = draft.elapsed_s.or_else(draft.end.s - job.start_s);
  } else if (job.start_s && job.end_s) {
    set_run_between(draft, job, batch);
  } else {
    job.run_s = draft.elapsed_s;
    job.start_s = job.start_s.or_else(job.end_s - job.run_s);
    job.end_s = job.end_s.or_else(job.start_s + job.run_s);
  }
}

/// Drops a submit or eligible time that cannot be, and sets the wait from the rest.
void set_wait(const JobDraft& draft, Job& job, JobBatch& batch) {
  const Maybe<> latest_s = job.started ? job.start_s.or_else(job.end_s) : job.end_s;
  if (job.submit_s > latest_s + kSlackS || latest_s - job.submit_s > kLongestSpanS) {
    batch.note(Oddity::kImplausibleCell);
    job.submit_s = {};
  }
  if (job.submit_s > latest_s) job.submit_s = latest_s;
  // An eligible time after the end is that of a job cancelled before its --begin.
  if (job.eligible_s > latest_s) job.eligible_s = job.started ? latest_s : Maybe<>{};
  if (job.eligible_s < job.submit_s) job.eligible_s = job.submit_s;
  if (!job.started) return;

  job.submit_s = job.submit_s.or_else(job.start_s - draft.wait_s);
  const Maybe<> measured_s = job.start_s - job.eligible_s.or_else(job.submit_s);
  job.wait_s =
      draft.prefers_elapsed ? draft.wait_s.or_else(measured_s) : measured_s.or_else(draft.wait_s);
}

/// By the names that salloc, `srun --pty`, JupyterHub and Open OnDemand give their jobs.
bool is_interactive_name(std::string_view name) {
  constexpr auto kShells =
      std::to_array<std::string_view>({"bash", "zsh", "tcsh", "fish", "salloc"});
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"interactive", "_interactive", "sinteractive", "jupyter", "spawner-jupyter", "sys/dashboard",
       "ondemand/", "ood-", "ood ", "ood_", "vscode", "code-server", "rstudio"});
  const auto leads = [&](std::string_view prefix) { return starts_ignoring_case(name, prefix); };
  return std::ranges::find(kShells, name) != kShells.end() || std::ranges::any_of(kPrefixes, leads);
}

bool is_interactive_partition(std::string_view partition) {
  return partition.starts_with("interactive") || partition.ends_with("interactive");
}

/// No real limit, count or memory in MiB comes near the longest span either.
Maybe<float> narrowed(Maybe<> number) {
  return number <= kLongestSpanS ? static_cast<float>(*number) : Maybe<float>{};
}

void drop_if_impossible(Maybe<>& span_s, JobBatch& batch) {
  if (!(span_s < 0.0) && !(span_s > kLongestSpanS)) return;
  batch.note(Oddity::kImplausibleCell);
  span_s = {};
}

/// Why the job cannot be as its record says; empty if it can.
std::string_view impossibility(const JobDraft& draft, const Job& job) {
  if (job.run_s < 0.0 || draft.elapsed_s < 0.0) {
    const bool may_be_clock_change = draft.end.is_local && job.run_s > -kHour;
    return may_be_clock_change ? "it ends before it starts; if the clocks went back, add --timezone"
                               : "it ends before it starts";
  }
  if (job.run_s > kLongestSpanS) return "it runs for decades";
  if (job.gpus < 0.0 || job.gpus > limits::kGpusInJob) return "its number of GPUs is impossible";
  return {};
}

/// Sets the id, the symbols, and the launch, which a name can give away.
void set_texts(const JobDraft& draft, std::string_view gpu_models, Job& job, JobBatch& batch) {
  job.id = batch.ids.add(draft.id);
  const auto intern = [&](std::string_view text) { return batch.symbols.intern(text); };
  RecentTexts& recent = batch.recent;
  job.cluster = recent.clusters.get(draft.cluster, intern);
  job.user = recent.users.get(draft.user, intern);
  job.account = recent.accounts.get(draft.account, intern);
  const JobName& partition = recent.partitions.get(draft.partition, [&](std::string_view text) {
    return JobName{.symbol = intern(text), .looks_interactive = is_interactive_partition(text)};
  });
  job.partition = partition.symbol;
  job.qos = recent.qos.get(draft.qos, intern);
  const JobName& name = recent.names.get(draft.name, [&](std::string_view text) {
    return JobName{.symbol = intern(text), .looks_interactive = is_interactive_name(text)};
  });
  job.name = name.symbol;
  if (!draft.workload.empty()) job.workload = intern(draft.workload);
  if (job.started) job.nodes = recent.nodes.get(draft.nodes, intern);
  job.gpu_models = recent.gpu_models.get(gpu_models, intern);

  const bool looks_interactive = name.looks_interactive || partition.looks_interactive;
  job.launch =
      draft.launch == Launch::kUnknown && looks_interactive ? Launch::kInteractive : draft.launch;
}

}  // namespace

bool add_job(JobDraft& draft, JobBatch& batch) {
  resolve_repeated_hour(draft, batch);
  begin_at_resize(draft);
  if (draft.start.s && draft.end.s) drop_if_impossible(draft.elapsed_s, batch);
  drop_if_impossible(draft.wait_s, batch);

  Job& job = batch.jobs.emplace_back(kBlankJob);
  job.submit_s = draft.submit.s;
  job.eligible_s = draft.eligible.s;
  job.state = state_of(draft);
  job.started = has_started(draft, job.state);
  if (!is_unfinished(job.state)) job.end_s = draft.end.s;
  if (job.started) set_run(draft, job, batch);

  // Where a record gives only one of the two, it stands for the other.
  const bool takes_allocation =
      job.started ? static_cast<bool>(draft.allocated.gpus) : !draft.requested.gpus;
  const GpuCount& gpus = takes_allocation ? draft.allocated : draft.requested;
  job.gpus = gpus.gpus;
  if (const std::string_view reason = impossibility(draft, job); !reason.empty()) {
    batch.jobs.pop_back();
    batch.reject(reason);
    return false;
  }
  set_wait(draft, job, batch);
  if (draft.submit.is_local || draft.start.is_local || draft.end.is_local)
    batch.note(Oddity::kLocalTime);

  job.limit_s = draft.limit_s > 0.0 ? narrowed(draft.limit_s) : Maybe<float>{};
  job.cpus = draft.cpus >= 0.0 ? narrowed(draft.cpus) : Maybe<float>{};
  job.node_count = draft.node_count >= 0.0 ? narrowed(draft.node_count) : Maybe<float>{};
  job.memory_mib = draft.memory_mib >= 0.0 ? narrowed(draft.memory_mib) : Maybe<float>{};
  job.raw_id = draft.raw_id;
  job.tasks = job.started ? 1 : draft.tasks;
  set_texts(draft, gpus.models, job, batch);
  return true;
}

}  // namespace gputally
