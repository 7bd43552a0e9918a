#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "formats/jobs/job_draft.hpp"

/// Slurm's ids, which are text: `123`, `123_4`, `123_[0-99%5]`, `123+1`, and each with `.STEP`.
namespace gputally {

struct StepId {
  std::string_view job;
  std::string_view step;
};

/// Nothing for the id of a job. Outside sacct's own output, `123.0` is more often a job whose id
/// has passed through a float, so `numbers_are_steps` must say that it is not.
std::optional<StepId> split_step_id(std::string_view id, bool numbers_are_steps);

/// `123` for `123.0`, as pandas writes an id that has passed through a float.
constexpr std::string_view without_point_zero(std::string_view id) {
  return id.ends_with(".0") ? id.substr(0, id.size() - 2) : id;
}

/// Whether a spreadsheet has rounded it to the likes of `1.23457E+13`, which many jobs then share.
constexpr bool is_rounded_id(std::string_view id) {
  return id.size() > 6 && (id[1] == '.' || id[1] == ',') && is_digit(id[0]) &&
         starts_ignoring_case(id.substr(id.size() - 4), "E+");
}

StepFacts facts_of_step(std::string_view step);

/// Interactive if the job was submitted by `salloc` or `srun --pty`.
Launch launch_by_command(std::string_view submit_line, Launch otherwise);

/// Sets the id, and what it tells: the raw id, an array, and its number of pending tasks.
void set_slurm_id(JobDraft& draft, std::string_view id);

/// The id as sacct prints it, from the parts that Slurm's JSON and Sonar give.
struct SlurmIdParts {
  Maybe<> job_id;
  Maybe<> array_job_id;
  Maybe<> array_task_id;
  /// Ranges, or a bit mask such as `0x1F`.
  std::string_view pending_tasks;
  Maybe<> throttle;
  Maybe<> het_job_id;
  Maybe<> het_offset;
};
std::string compose_slurm_id(const SlurmIdParts& parts);

/// Whether `pending`, such as `12_[3-9%2]`, stands for the task or the first of the tasks in
/// `other`.
bool includes_task(std::string_view pending, std::string_view other);

struct TaskSpan {
  /// The one that is written first.
  std::int64_t first = 0;
  std::int64_t least = 0;
  std::int64_t most = 0;
};

/// Of the tasks in `12_7` or `12_[1-3,8-20:4]`. All are 0 if there is none.
TaskSpan task_span(std::string_view id);

/// 0 unless the number can be one of Slurm's.
std::uint32_t as_raw_id(Maybe<> number);

}  // namespace gputally
