#include "analysis/rows/job_rows.hpp"

#include <algorithm>
#include <array>

#include "base/time.hpp"

namespace gputally::rows {
namespace {

template <auto kMember>
Cell job_number(const JobRow& row) {
  const auto number = row.job->*kMember;
  return number ? Cell(static_cast<double>(*number)) : Cell();
}

template <Symbol Job::* kMember>
Cell job_text(const JobRow& row) {
  return text_cell(row.table->symbols[row.job->*kMember]);
}

/// Both kinds have `kUnknown` first.
template <auto kMember>
Cell job_word(const JobRow& row) {
  const auto kind = row.job->*kMember;
  return static_cast<int>(kind) == 0 ? Cell() : Cell(name_of(kind));
}

using enum Type;

constexpr auto kJobColumns = std::to_array<Column<JobRow>>({
    {"job_id", kText, "As the scheduler shows it: 123, 123_4 or 123+1",
     [](const JobRow& row) { return text_cell(row.table->id_of(*row.job)); }},
    {"raw_id", kWhole, "Slurm's JobIDRaw",
     [](const JobRow& row) {
       return row.job->raw_id == 0 ? Cell() : Cell(std::int64_t{row.job->raw_id});
     }},
    {"cluster", kText, "The cluster", job_text<&Job::cluster>},
    {"user", kText, "Its owner", job_text<&Job::user>},
    {"account", kText, "The account, or a pod's namespace", job_text<&Job::account>},
    {"partition", kText, "The partition", job_text<&Job::partition>},
    {"qos", kText, "The QOS", job_text<&Job::qos>},
    {"name", kText, "The job's name", job_text<&Job::name>},
    {"workload", kText, "The workload type, where the input gives one", job_text<&Job::workload>},
    {"state", kText, "In Slurm's spelling, such as COMPLETED or OUT_OF_MEMORY",
     job_word<&Job::state>},
    {"launch", kText, "batch, array, interactive or other", job_word<&Job::launch>},
    {"started", kFlag, "Whether it ever held resources",
     [](const JobRow& row) { return Cell(std::int64_t{row.job->started ? 1 : 0}); }},
    {"submit_s", kTime, "When it was submitted", job_number<&Job::submit_s>},
    {"eligible_s", kTime, "When only the scheduler held it back", job_number<&Job::eligible_s>},
    {"start_s", kTime, "When it started", job_number<&Job::start_s>},
    {"end_s", kTime, "When it ended; unknown while it is unfinished", job_number<&Job::end_s>},
    {"wait_s", kReal, "From being eligible, or else submitted, to its start",
     job_number<&Job::wait_s>},
    {"run_s", kReal, "From its start to its end, or so far", job_number<&Job::run_s>},
    {"limit_s", kReal, "Its time limit", job_number<&Job::limit_s>},
    {"array_tasks", kWhole, "The tasks that a pending array stands for; otherwise 1",
     [](const JobRow& row) { return Cell(std::int64_t{row.job->tasks}); }},
    {"nodes", kText, "A host list, such as gpu[01-04]", job_text<&Job::nodes>},
    {"node_count", kReal, "How many nodes", job_number<&Job::node_count>},
    {"cpus", kReal, "How many CPUs", job_number<&Job::cpus>},
    {"memory_mib", kReal, "Host memory, over all its nodes", job_number<&Job::memory_mib>},
    {"gpu_model", kText, "Such as a100, or a100=2,v100=1 for several", job_text<&Job::gpu_models>},
    {"gpus", kReal, "Allocated or, if it never started, asked for", job_number<&Job::gpus>},
    {"gpu_hours", kReal, "GPUs times the run, cut at --since and --until",
     [](const JobRow& row) { return real_cell(row.gpu_s / kHour); }},
});

}  // namespace

std::vector<JobRow> job_rows(const Selection& selection) {
  std::vector<JobRow> rows;
  rows.reserve(selection.attempts);
  for (const GpuAttempt& attempt : selection.gpu_attempts) {
    rows.push_back({.table = &selection.table, .job = attempt.job, .gpu_s = attempt.gpu_s});
  }
  for (const Job* job : selection.other_attempts) {
    // Even if it never started, since that zero could be all that a sum finds.
    rows.push_back({.table = &selection.table, .job = job, .gpu_s = job->gpus ? 0.0 : Maybe<>{}});
  }
  std::ranges::inplace_merge(rows, rows.begin() + std::ssize(selection.gpu_attempts), {},
                             &JobRow::job);
  return rows;
}

std::span<const Column<JobRow>> job_columns() { return kJobColumns; }

}  // namespace gputally::rows
